"""Turning linear flux into display values, by a rule that no unit of flux can change.

The stretch is the colour-preserving asinh of Lupton et al. 2004. Its scale comes from the galaxy itself, so
that one galaxy looks much the same in a deep survey and a shallow one. Indexes record the rule by name,
so other constants would be another rule.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from galindex.features.locating import Ellipse, band_mean, pyramid
from galindex.features.stamp import resample

SKY_LEVEL, PEAK_LEVEL = 24.0, 240.0
SOFTENING_OF_PEAK = {"asinh-25": 1 / 25}
SOFTENING_OF_NOISE = 4.0
PEAK_SIDE, PEAK_BLUR = 48, 0.8
DEEP_SOFTENING, LEAST_PEAK = 1e-4, 1e-6  # of the frame's brightest pixel


class Stretch(NamedTuple):
    """The flux of the galaxy's peak; and over that, where the stretch turns logarithmic, and the noise."""

    peak: float
    softening: float
    noise: float

    @classmethod
    def of(cls, peak: float, noise: float, softening: float) -> "Stretch":
        return cls(peak, max(softening, SOFTENING_OF_NOISE * noise / peak), noise / peak)

    @property
    def gain(self) -> float:
        return (PEAK_LEVEL - SKY_LEVEL) / math.asinh(1 / self.softening)

    def __call__(self, flux: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
        flux = one_or_three_bands(flux)
        unit = np.float32(1 / (self.peak * self.softening))
        mean = np.maximum(np.abs(band_mean(flux) * unit), np.float32(1e-6))
        factor = np.arcsinh(mean) / mean * (unit * np.float32(self.gain))
        display = cv2.multiply(flux, cv2.merge([factor] * flux.shape[2])).reshape(flux.shape)
        np.add(display, np.float32(SKY_LEVEL), out=display)
        # Never quite black, which is kept for pixels without data.
        np.clip(display, 1, 4 * PEAK_LEVEL, out=display)
        return display if valid is None else display * valid[..., None]

    def inverse(self, above_sky: np.ndarray) -> np.ndarray:
        return np.sinh(above_sky / np.float32(self.gain)) * np.float32(self.softening)


def one_or_three_bands(pixels: np.ndarray) -> np.ndarray:
    """Two bands get their mean as green; more than three are averaged into thirds."""
    count = pixels.shape[2]
    if count in (1, 3):
        return pixels
    thirds = [[0], [0, 1], [1]] if count == 2 else np.array_split(np.arange(count), 3)
    return np.stack([pixels[..., third].mean(axis=2, dtype=np.float32) for third in thirds], axis=2)


def peak_of(light: np.ndarray, ellipse: Ellipse) -> float:
    """The galaxy's brightest smoothed light that has a twin across its centre, which a star has not."""
    step = max(1.0, 2 * ellipse.radius / PEAK_SIDE)
    side = max(3, round(2 * ellipse.radius / step))
    sampled = np.nan_to_num(
        resample(pyramid(light), ellipse._replace(is_padded=False), side, step, 0.0)[..., 0]
    )
    smooth = cv2.GaussianBlur(sampled, (0, 0), PEAK_BLUR)
    return float(np.minimum(smooth, smooth[::-1, ::-1]).max())
