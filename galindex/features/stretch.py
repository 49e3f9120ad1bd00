"""Turning linear flux into display values, by a rule that no unit of flux can change.

The stretch is the colour-preserving asinh of Lupton et al. 2004. Its scale comes from the galaxy itself, so
that one galaxy looks much the same in a deep survey and a shallow one. Indexes record the rule by name,
so other constants would be another rule.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from galindex.features.locating import SKY_SHARE, Ellipse, band_mean, inwards, locate, pyramid
from galindex.features.stamp import resample
from galindex.images.cutout import Cutout

SKY_LEVEL, PEAK_LEVEL = 24.0, 240.0
SOFTENING_OF_PEAK = {"asinh-25": 1 / 25}
SOFTENING_OF_NOISE = 4.0
SKY_SAMPLE_SIDE = 128
PEAK_SIDE, PEAK_BLUR = 48, 0.8
DEEP_SOFTENING, LEAST_PEAK = 1e-4, 1e-6  # of the frame's brightest pixel
HOLE_BLUR, HOLE_SUPPORT = 2, 0.02  # a gap is patched where so much of the blur's weight is on data
CLIP_ROUNDS, CLIP_SIGMAS, MAD_TO_SIGMA = 3, 3, 1.4826
DIMMEST_PEAK = 128.0


class Stretch(NamedTuple):
    """In units of the galaxy's peak: the flux at which the stretch turns logarithmic, and a pixel's noise."""

    softening: float
    noise: float

    @property
    def gain(self) -> float:
        return (PEAK_LEVEL - SKY_LEVEL) / math.asinh(1 / self.softening)

    def __call__(self, flux: np.ndarray, peak: float) -> np.ndarray:
        unit = np.float32(1 / (peak * self.softening))
        mean = np.maximum(np.abs(band_mean(flux) * unit), np.float32(1e-6))
        factor = np.arcsinh(mean) / mean * (unit * np.float32(self.gain))
        display = cv2.multiply(flux, cv2.merge([factor] * flux.shape[2])).reshape(flux.shape)
        np.add(display, np.float32(SKY_LEVEL), out=display)
        # Never quite black, which is kept for pixels without data.
        return np.clip(display, 1, 4 * PEAK_LEVEL, out=display)

    def inverse(self, above_sky: np.ndarray) -> np.ndarray:
        return np.sinh(above_sky / np.float32(self.gain)) * np.float32(self.softening)


def displayed(cutout: Cutout, rule: str) -> tuple[np.ndarray, Stretch | None]:
    """The frame on the 0 to 255 scale, in one band or three, and the stretch if it needed one."""
    pixels, valid = _one_or_three_bands(cutout.pixels), cutout.valid
    if valid is not None:
        pixels, valid = _patch_holes(pixels, valid)
    if not cutout.linear:
        # A 16-bit picture may use only the bottom of its range, under the floors that are set for 8 bits.
        if cutout.pixels.dtype != np.uint8 and 0 < (brightest := float(pixels.max())) < DIMMEST_PEAK:
            pixels = pixels * np.float32(DIMMEST_PEAK / brightest)
        return pixels, None
    flux, noise = _above_sky(pixels, valid)

    def stretched(flux: np.ndarray, peak: float, softening: float) -> tuple[np.ndarray, Stretch]:
        stretch = Stretch(max(softening, SOFTENING_OF_NOISE * noise / peak), noise / peak)
        display = stretch(flux, peak)
        return display if valid is None else display * valid[..., None], stretch

    # A first, deep stretch shows the galaxy even beside a star that outshines it a thousand times.
    light = band_mean(flux)[..., None]
    brightest = max(float(light.max()), 1e-6)
    ellipse = locate(pyramid(stretched(light, brightest, DEEP_SOFTENING)[0]))
    return stretched(flux, max(_peak(light, ellipse), noise, LEAST_PEAK * brightest), SOFTENING_OF_PEAK[rule])


def _one_or_three_bands(pixels: np.ndarray) -> np.ndarray:
    """Two bands get their mean as green; more than three are averaged into thirds."""
    count = pixels.shape[2]
    if count in (1, 3):
        return pixels
    thirds = [[0], [0, 1], [1]] if count == 2 else np.array_split(np.arange(count), 3)
    return np.stack([pixels[..., third].mean(axis=2, dtype=np.float32) for third in thirds], axis=2)


def _patch_holes(pixels: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill small gaps from their surroundings. Wide ones stay black, and are treated like padding."""
    weight = cv2.GaussianBlur(valid.astype(np.float32), (0, 0), HOLE_BLUR)
    around = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), HOLE_BLUR).reshape(pixels.shape)
    holes = ~valid & (weight > HOLE_SUPPORT)
    patched = pixels.astype(np.float32)
    patched[holes] = around[holes] / weight[holes, None]
    return patched, valid | holes


def _above_sky(pixels: np.ndarray, valid: np.ndarray | None) -> tuple[np.ndarray, float]:
    """The flux less each band's sky, scaled to a greatest size of 1, and the noise of its band mean."""
    every = (slice(None, None, 1 + max(pixels.shape) // SKY_SAMPLE_SIDE),) * 2
    sample = pixels[every]
    outer = inwards(*sample.shape[:2])
    if valid is not None and valid[every].any():
        outer = outer[valid[every].ravel()[outer]]
    values = sample.reshape(-1, sample.shape[2]).take(outer[: max(1, int(SKY_SHARE * len(outer)))], axis=0)
    bands = values.T.astype(np.float64, order="C")
    mean = bands.sum(axis=0) / len(bands)
    kept = np.sort(mean)
    for _ in range(CLIP_ROUNDS):  # clip away the sources
        offsets = np.abs(kept - _middle(kept))
        noise = MAD_TO_SIGMA * float(_middle(np.sort(offsets)))
        kept = kept[offsets <= CLIP_SIGMAS * noise]
    levels = _middle(np.sort(bands.compress((kept[0] <= mean) & (mean <= kept[-1]), axis=1)).T)
    sky = np.tile(levels.astype(np.float32), pixels.shape[1])
    flux = (pixels.reshape(len(pixels), -1) - sky).reshape(pixels.shape)
    if valid is not None:
        flux *= valid[..., None]
    size = float(max(flux.max(), -flux.min())) or 1.0
    return np.divide(flux, np.float32(size), out=flux), noise / size


def _middle(ordered: np.ndarray) -> np.ndarray:
    """The median. NumPy sorts several times faster than it finds one."""
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _peak(light: np.ndarray, ellipse: Ellipse) -> float:
    """The galaxy's brightest smoothed light that has a twin across its centre, which a star has not."""
    step = max(1.0, 2 * ellipse.radius / PEAK_SIDE)
    side = max(3, round(2 * ellipse.radius / step))
    sampled = np.nan_to_num(
        resample(pyramid(light), ellipse._replace(is_padded=False), side, step, 0.0)[..., 0]
    )
    smooth = cv2.GaussianBlur(sampled, (0, 0), PEAK_BLUR)
    return float(np.minimum(smooth, smooth[::-1, ::-1]).max())
