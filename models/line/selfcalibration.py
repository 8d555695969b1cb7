"""Channel errors and a reversed array, found from the strongest echo of several ranges.

This is the multiple-scatterer algorithm of array self-calibration (Attia and Steinberg, 1989).
Each range votes with the height of its peak.
"""

from dataclasses import replace

import numpy as np
import scipy.fft
from scipy import ndimage

from mmsar.models.arrays import Complex, Real
from mmsar.models.dsp import parabolic_peak
from mmsar.models.line.aperture import BLIND_M, LineAperture
from mmsar.models.line.levels import detection_ratio
from mmsar.models.line.spectrum import Spectrum

_RANGES, _PEAKS, _STEPS = 24, 32, 3  # how much work is spent
_MOST_CHANNELS = 16  # a larger array has too many unknowns for a few ranges
_FOCUSED = 0.4  # of the highest peak nearby; under it, a range may hold no echo of its own
_CLEAR = 0.1  # the gain in the peaks' power that a correction must show where it was not fitted
_REVERSED = (
    "The array runs against the travel, so it was imaged the other way round. Change "
    "antennas.reversed or, if the picture is mirrored, the sign of the step."
)
_UNCALIBRATED = (
    "The channels differ by up to {:.0f} degrees, which was corrected from the scene. "
    "Calibrate them: the picture may be a grating lobe off in azimuth."
)


def self_calibrated(spectrum: Spectrum) -> tuple[LineAperture, tuple[str, ...]]:
    """The aperture, corrected where the echoes show how, and what to tell the user."""
    aperture, grid = spectrum.aperture, spectrum.grid
    # By energy, which the errors hardly change. Peaks would favour the aperture as it is.
    energy = np.linalg.norm(spectrum.values, axis=1)
    strong = energy == ndimage.maximum_filter1d(energy, 4 * grid.split + 1)
    strong &= (spectrum.peaks > detection_ratio(grid) * spectrum.noise) & (grid.range_m > BLIND_M)
    # From a long track an echo reaches other ranges too. There, only its blurred lobes would vote.
    walk = int(np.abs(aperture.x_m).max() / grid.range_cell_m)
    strong &= spectrum.peaks > _FOCUSED * ndimage.maximum_filter1d(spectrum.peaks, 2 * walk + 1)
    rows = np.sort(np.flatnonzero(strong)[np.argsort(-energy[strong])[:_RANGES]])
    moved = np.ptp(aperture.along_m) > 3 * np.ptp(aperture.channel_x_m) > aperture.wavelength_m / 8
    if len(rows) < 3 or not moved or aperture.channels > _MOST_CHANNELS:
        return aperture, ()

    # Noise alone moves the mean of the log peaks, and a correction must do far more.
    chance = 3 * np.sqrt(2 * np.sum((spectrum.noise[rows] / spectrum.peaks[rows]) ** 2)) / len(rows)
    margin = _CLEAR + chance

    def trial(given: LineAperture) -> tuple[float, Complex]:
        project, channels = spectrum.project.of(given), np.arange(given.channels)
        images = project.by_channel(grid.range_m[rows], grid.sin_azimuth, channels)
        spectra = np.roll(scipy.fft.fft(images), grid.columns // 2, axis=2)  # to half cells
        images = scipy.fft.ifft(spectra, 2 * grid.columns)
        return _best_gains(_at_peaks(images), margin)

    (height, gains), (other, other_gains) = trial(aperture), trial(_reversed(aperture))
    notices = []
    if other > height + margin:
        aperture, gains = _reversed(aperture), other_gains
        notices.append(_REVERSED)
    if (worst_deg := np.abs(np.angle(gains, deg=True)).max()) > 30:
        notices.append(_UNCALIBRATED.format(worst_deg))
    if (gains != 1).any():
        factors = np.tile(1 / gains, len(aperture.echoes) // aperture.channels)
        aperture = aperture.with_echoes(aperture.echoes * factors.astype(np.complex64)[:, None])
    return aperture, tuple(notices)


def _reversed(aperture: LineAperture) -> LineAperture:
    """Each position's antennas, mirrored about their middle along the track."""
    shape, heading = (-1, aperture.channels, 3), aperture.heading_rad
    angle = np.zeros(len(aperture.tx)) if heading is None else heading
    along = np.column_stack([np.cos(angle), 0 * angle, -np.sin(angle)]).reshape(shape)
    tx, rx = aperture.tx.reshape(shape), aperture.rx.reshape(shape)
    middle = np.mean(tx + rx, axis=1, keepdims=True) / 2
    tx, rx = (a - 2 * along * np.sum((a - middle) * along, axis=2, keepdims=True) for a in (tx, rx))
    return replace(aperture, tx=tx.reshape(-1, 3), rx=rx.reshape(-1, 3))


def _at_peaks(images: Complex) -> Complex:
    """[range, peak, channel]: where the channels, each alone, show an echo or one of its lobes."""
    power = np.sum(images.real**2 + images.imag**2, axis=0)
    before, top, after = power[:, :-2], power[:, 1:-1] + 1e-30, power[:, 2:]
    heights = top + (after - before) * parabolic_peak(before, top, after) / 4
    best = np.argsort(-heights * (top >= np.maximum(before, after)), axis=1)[:, :_PEAKS]
    rows = np.arange(len(best))[:, None]
    values: Complex = images[:, rows, best + 1] * np.sqrt(heights / top)[rows, best]
    return np.moveaxis(values, 0, -1)


def _best_gains(images: Complex, margin: float) -> tuple[float, Complex]:
    """From [range, peak, channel]: the mean log peak, and the gains for it."""
    rows, ones = np.arange(len(images)), np.ones(images.shape[2], np.complex64)

    def peaks(phases: Complex) -> tuple[Real, Complex]:
        """Each range's highest log power, and its channels there in one phase."""
        power = np.abs(images @ phases.conj()[..., None])[..., 0] ** 2
        values = images[rows, power.argmax(axis=1)]
        values *= np.exp(-1j * np.angle(np.sum(values * phases.conj(), axis=1, keepdims=True)))
        return np.log(power.max(axis=1)), values / np.linalg.norm(values, axis=1, keepdims=True)

    def climb(phases: Complex) -> tuple[float, Complex]:
        for _ in range(_STEPS):
            values = peaks(phases)[1]
            phases = np.exp(1j * np.angle(values.sum(axis=0)))
        others = np.exp(1j * np.angle(values.sum(axis=0) - values))  # judge each by the others
        sizes = np.abs(values).mean(axis=0)
        sizes = np.clip(sizes / sizes.mean(), 0.5, 2)  # a dead channel stays quiet
        return float(peaks(others)[0].mean()), sizes * phases * np.exp(-1j * np.angle(phases.sum()))

    # Channels far out of phase are found from the phases of one strong pixel.
    guesses = np.exp(1j * np.angle(images[:, :3].reshape(-1, len(ones))))
    guess = guesses[np.log(np.abs(images @ guesses.conj().T).max(axis=1)).sum(axis=0).argmax()]
    best = float(peaks(ones)[0].mean()), ones
    for start in (ones, guess):
        if (found := climb(start))[0] > best[0] + margin:
            best = found
    return best
