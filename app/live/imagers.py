"""The image of a session at one of its frames: range and azimuth, or a plane."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import cast

import numpy as np
from scipy import ndimage

from mmsar.app.live.view import Choice, View
from mmsar.app.session.placing import Aperture, live_track
from mmsar.app.session.positions import Track
from mmsar.app.session.reader import Session
from mmsar.app.session.scans import Scans
from mmsar.app.session.sweeps import Sweep
from mmsar.configs.methods import LineMethod
from mmsar.configs.movers import Hand, Rail
from mmsar.configs.rig import Rig
from mmsar.models.arrays import Real
from mmsar.models.devices import device
from mmsar.models.line.image import LineImage
from mmsar.models.line.methods import apply_method, spectrum_of
from mmsar.models.planar.image import PlanarImage, PlanarVolume
from mmsar.models.planar.methods import image_planar, image_volume
from mmsar.models.scan import Scan
from mmsar.models.simulator import simulate

_FOCUS_FRAMES = 24  # fewer are too short an aperture to focus
_LOOK_BACK = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)  # frames
_GATE_SLACK_M = 0.15  # this far from the gate's middle, an echo is 1 % weaker
_PLANES = 41


class Imager:
    """Each image depends on nothing but the choice and the session up to its frame."""

    def __init__(self, folder: Path, choice: Choice) -> None:
        self.session = Session(folder, choice.calibration)
        self._gate_m: float | None = None
        self._scans = Scans(self.session)
        self.choose(choice)

    def choose(self, choice: Choice) -> None:
        """Another method, or a depth near the rig's, needs no frame to be decoded again."""
        self.rig = choice.applied(self.session.rig)
        depth_m, own_m = self.rig.imaging.depth_m, self.session.rig.imaging.depth_m
        gate_m = own_m if depth_m and own_m and abs(depth_m - own_m) <= _GATE_SLACK_M else depth_m
        if gate_m != self._gate_m:
            self._gate_m, self._scans = gate_m, Scans(self.session, gate_m)
        self._shown: list[int] = []
        self._focused = False

    def news(self, frame: int, last: bool = False) -> View | None:
        """The view, unless the frame adds nothing to the one before, as on a ramp or at rest."""
        track = live_track(self.session, frame)
        frames, focus = track.frames.tolist(), self._focuses(track, last)
        # A resting hand drifts onto a few more frames, which are not worth focusing again.
        slack = 4 if self._focused and isinstance(track, Sweep) else 0
        same = len(set(frames) ^ set(self._shown)) <= slack and focus <= self._focused
        if self._shown and (same or not frames):
            return None
        self._shown, self._focused = frames, focus
        return self._view(frame, track, focus, last)

    def view(self, frame: int, last: bool = False) -> View | None:
        """None if no chirp is intact."""
        track = live_track(self.session, frame)
        return self._view(frame, track, self._focuses(track, last), last)

    def still(self, frame: int) -> View | None:
        """For a paused replay: the latest image by this frame, focused, with its conventional."""
        last, (frame, track) = frame == self.session.frames - 1, self._latest(frame)
        view = self._view(frame, track, self._focuses(track, True), last)
        if view and view.conventional is None and isinstance(view.result, PlanarImage):
            scan = cast(Scan, self._scan(frame, track))
            plain = image_planar(scan, "rma", view.result.depth_m)
            return replace(view, conventional=_on_pixels_of(view.result, plain))
        return view

    def volume(self, frame: int) -> PlanarVolume | None:
        """The planes around that of still(), by range migration."""
        if not self._gate_m or (scan := self._scan(*self._latest(frame))) is None:
            return None
        half_m = min(_GATE_SLACK_M, self._gate_m / 3)
        return image_volume(scan, self._gate_m + np.linspace(-half_m, half_m, _PLANES))

    def _latest(self, frame: int) -> tuple[int, Aperture]:
        """Goes back over a ramp, a sweep's first frames, or a last pass that was broken off."""
        mover, frames = self.rig.mover, [frame - back for back in _LOOK_BACK if back <= frame]
        track_at = cache(partial(live_track, self.session))
        least: float = _FOCUS_FRAMES if isinstance(mover, Hand) else 1
        if (
            frame == self.session.frames - 1
            and isinstance(mover, Hand | Rail)
            and not self.rig.raster
        ):
            least = 0.9 * max(len(track_at(earlier)) for earlier in frames)
        chosen = next((earlier for earlier in frames if len(track_at(earlier)) >= least), frame)
        return chosen, track_at(chosen)

    def _focuses(self, track: Aperture, last: bool) -> bool:
        if self.rig.method() != "ifnet":
            return True
        return len(track) >= _FOCUS_FRAMES and (last or (isinstance(track, Sweep) and track.ended))

    def _scan(self, frame: int, track: Aperture) -> Scan | None:
        return self._scans.of(track if len(track) else Track.at_rest([frame]))  # the array alone

    def _view(self, frame: int, track: Aperture, focus: bool, last: bool) -> View | None:
        if (scan := self._scan(frame, track)) is None:
            return None
        conventional, result = _image(scan, self.rig, focus, last and self.rig.imaging.find_depth)
        centre_m = float(scan.phase_centres_m[..., 0].mean())
        covered_m = float(np.ptp(track.x_m)) if len(track) else 0.0
        return View(frame, centre_m, covered_m, conventional, result, not focus)


def _image(
    scan: Scan, rig: Rig, focus: bool, find_depth: bool
) -> tuple[Real | None, LineImage | PlanarImage]:
    if (depth_m := rig.imaging.depth_m) is None:
        spectrum = spectrum_of(scan, rig.max_range_m)
        return np.abs(spectrum.values), apply_method(spectrum, cast(LineMethod, rig.method()))
    method = rig.method() if focus else "rma"
    result = image_planar(scan, method, None if find_depth else depth_m)
    if method == "bp":
        return image_planar(scan, "rma", result.depth_m).image, result
    return result.image if method == "rma" else None, result


def _on_pixels_of(result: PlanarImage, other: PlanarImage) -> Real:
    """IFNet moves the aperture a little, and its pixels with it."""
    x, y = (
        (wanted_m - own_m[0]) / (own_m[1] - own_m[0])
        for wanted_m, own_m in ((result.x_m, other.x_m), (result.y_m, other.y_m))
    )
    cells = np.meshgrid(x, y, indexing="ij")
    return np.asarray(ndimage.map_coordinates(other.image, cells, order=1, mode="nearest"))


def warm_up(rig: Rig) -> str:
    """Compile the kernels and load the network before anything moves. Says where it will run."""
    shift = np.arange(2 * _FOCUS_FRAMES)[:, None, None] * [rig.chirp.wavelength_m / 4, 0, 0]
    tx, rx = (antennas + shift for antennas in rig.antennas.channels_m(rig.chirp))
    point = (tx + rx).mean(axis=(0, 1)) / 2 + [0, 0, rig.imaging.depth_m or rig.max_range_m / 2]
    shake = np.random.default_rng(0).normal(0, 2e-4, shift.shape)  # so that focusing has work
    scan = simulate(point, np.ones(1), tx + shake, rx + shake, rig.chirp.frequency_hz)
    _image(replace(scan, tx=tx, rx=rx), rig, True, False)
    return where(rig)


def where(rig: Rig) -> str:
    return f"{rig.method()} on {device(rig.method())}"
