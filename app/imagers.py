"""What the live pipeline shows for a frame: a range-azimuth view, or a plane's."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from mmsar.app.session.placing import Aperture, live_track
from mmsar.app.session.positions import Track
from mmsar.app.session.reader import Session
from mmsar.app.session.scans import Scans
from mmsar.app.session.sweeps import Sweep
from mmsar.configs.methods import LineMethod, Method
from mmsar.configs.movers import Hand
from mmsar.configs.rig import Rig
from mmsar.models.arrays import Real
from mmsar.models.devices import device
from mmsar.models.handheld.focus import image_plane
from mmsar.models.line.backprojection import compress, hann
from mmsar.models.line.image import LineImage
from mmsar.models.line.methods import apply_method, spectrum_of
from mmsar.models.planar.image import PlanarImage
from mmsar.models.scan import Scan
from mmsar.models.simulator import simulate

_FOCUS_FRAMES = 24  # fewer are too short an aperture to focus


@dataclass(frozen=True)
class View:
    frame: int
    centre_m: float  # of the aperture, along the scan
    # On the result's grid. A focused plane comes without, since the user is waiting for it.
    conventional: Real | None
    result: LineImage | PlanarImage
    profile: tuple[Real, Real]  # range and amplitude, of the newest frame
    preview: bool = False  # the result is only the conventional image, until the sweep ends
    guidance: str = ""


class Imager:
    def __init__(self, session: Session, method: Method) -> None:
        self._rig, self._method = session.rig, method
        self._scans, self._ungated = Scans(session, session.rig.imaging.depth_m), Scans(session)
        self._shown: list[int] = []
        self._focused = False

    def news(self, frame: int, last: bool = False) -> View | None:
        """The view, unless the frame adds nothing to the one before, as on a ramp or at rest."""
        track = live_track(self._scans.session, frame)
        frames, focus = track.frames.tolist(), self._focuses(track, last)
        # A resting hand drifts onto a few more frames, which are not worth focusing again.
        slack = 4 if self._focused and isinstance(track, Sweep) else 0
        same = len(set(frames) ^ set(self._shown)) <= slack and focus <= self._focused
        if self._shown and (same or not frames):
            return None
        self._shown, self._focused = frames, focus
        return self._view(frame, track, focus)

    def view(self, frame: int, last: bool = False) -> View | None:
        """Depends on nothing but the session up to this frame. None if no chirp is intact."""
        track = live_track(self._scans.session, frame)
        return self._view(frame, track, self._focuses(track, last))

    def _focuses(self, track: Aperture, last: bool) -> bool:
        if self._method != "ifnet":
            return True
        return len(track) >= _FOCUS_FRAMES and (last or (isinstance(track, Sweep) and track.ended))

    def _view(self, frame: int, track: Aperture, focus: bool) -> View | None:
        rig, alone = self._rig, Track.at_rest([frame])
        if (
            scan := self._scans.of(track if len(track) else alone)
        ) is None:  # the array alone, at first
            return None
        conventional, result = _image(scan, rig, self._method, focus)
        newest = self._ungated.of(alone)
        profile = np.zeros(2 * rig.chirp.samples)
        if newest:
            profiles = compress(newest.echoes[-1], hann(rig.chirp.samples), oversampling=2)
            profile = np.sqrt(np.mean(np.abs(profiles) ** 2, axis=0))
        range_m = np.arange(len(profile)) * rig.chirp.range_resolution_m / 2
        near = range_m <= min(rig.max_range_m, 8 * (rig.imaging.depth_m or np.inf))
        centre_m = float(scan.phase_centres_m[..., 0].mean())
        guidance = _guidance(track, rig) if isinstance(rig.mover, Hand) else ""
        return View(
            frame,
            centre_m,
            conventional,
            result,
            (range_m[near], profile[near]),
            not focus,
            guidance,
        )


def _image(
    scan: Scan, rig: Rig, method: Method, focus: bool
) -> tuple[Real | None, LineImage | PlanarImage]:
    if (depth_m := rig.imaging.depth_m) is None:
        spectrum = spectrum_of(scan, rig.max_range_m)
        return np.abs(spectrum.values), apply_method(spectrum, cast(LineMethod, method))
    result = image_plane(scan, method if focus else "rma", depth_m)
    return None if focus and method != "rma" else result.image, result


def _guidance(track: Aperture, rig: Rig) -> str:
    limit_mm_s = rig.speed_m_s * 1e3
    if not isinstance(track, Sweep) or len(track) < 2:
        return f"Sweep steadily sideways, at up to {limit_mm_s:.0f} mm/s"
    covered = f"{np.ptp(track.x_m) * 1e3:.0f} mm covered"
    if track.ended:
        return f"{covered}. Go on to extend it, or sweep back for a new image"
    recent = track[-12:]
    speed_mm_s = np.ptp(recent.x_m) / np.ptp(recent.start_s) * 1e3
    advice = f"slow down to {limit_mm_s:.0f}" if speed_mm_s > 1.25 * limit_mm_s else "good"
    return f"{covered} at {speed_mm_s:.0f} mm/s: {advice}"


def warm_up(rig: Rig, method: Method) -> str:
    """Compile the kernels and load the network before anything moves. Says where it will run."""
    shift = np.arange(2 * _FOCUS_FRAMES)[:, None, None] * [rig.chirp.wavelength_m / 4, 0, 0]
    tx, rx = (antennas + shift for antennas in rig.antennas.channels_m(rig.chirp))
    point = (tx + rx).mean(axis=(0, 1)) / 2 + [0, 0, rig.imaging.depth_m or rig.max_range_m / 2]
    shake = np.random.default_rng(0).normal(0, 2e-4, shift.shape)  # so that focusing has work
    scan = simulate(point, np.ones(1), tx + shake, rx + shake, rig.chirp.frequency_hz)
    _image(replace(scan, tx=tx, rx=rx), rig, method, True)
    return f"{method} on {device(method)}"
