"""Resampling a galaxy to a standard size and orientation, without its sky, stars and neighbours."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from galindex.features.locating import Ellipse, band_mean, nucleus
from galindex.parallel.compiled import kernel

# Light above this multiple of what symmetry predicts, plus a margin, belongs to something else.
CAP_FACTOR = 1.25
CAP_MARGIN = 0.3
# In stamp pixels. It hides how sharp the cutout's own pixels were, which resizing or rotating changes.
SOFTENING = 0.55
CENTRE_SIDE, CENTRE_BLUR = 24, 1.2
LEVEL_BIAS = 0.4  # of an octave, towards the smaller level of the pyramid
TWIN_BLURS = 22  # the sigma that smooths the far side goes so many times into the radius
BODY_RADIUS, INNER_RADIUS = 0.72, 0.8  # within which the mean light, and the share that is missing, are taken
DARK_SKY = 6.0  # darker than this, a sky has black pixels of its own, and padding passes for it


class Stamp(NamedTuple):
    """A square image, centred on the galaxy, with the major axis along the rows.

    Attributes:
        bands: (bands, side, side), less the sky, with stars and neighbours cut down.
        light: Their mean.
        foreign: The light that was cut away.
        radii: Each pixel's elliptical radius, in units of the galaxy's.
        missing: The share of the galaxy's inner ellipse that lies off the frame.
    """

    bands: np.ndarray
    light: np.ndarray
    foreign: np.ndarray
    radii: np.ndarray
    missing: float


def blur(image: np.ndarray, sigma: float, out: np.ndarray | None = None) -> np.ndarray:
    taps = _gaussian(sigma)
    return cv2.sepFilter2D(image, -1, taps, taps, out)


@cache
def _gaussian(sigma: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * math.ceil(2.5 * sigma) + 1, sigma, cv2.CV_32F)


def resample(levels: list[np.ndarray], ellipse: Ellipse, side: int, step: float, angle: float) -> np.ndarray:
    """(side, side, bands) about the galaxy, `step` frame pixels apart, and NaN where there are no data."""
    level = min(len(levels) - 1, max(0, math.floor(math.log2(step) + LEVEL_BIAS)))
    x, y, step = (ellipse.x + 0.5) / 2**level - 0.5, (ellipse.y + 0.5) / 2**level - 0.5, step / 2**level
    cos, sin, middle = step * math.cos(angle), step * math.sin(angle), (side - 1) / 2
    reach = (abs(cos) + abs(sin)) * middle + 2
    left, top = max(0, int(x - reach)), max(0, int(y - reach))
    window = levels[level][top : int(y + reach) + 1, left : int(x + reach) + 1].astype(np.float32)
    if ellipse.is_padded and ellipse.sky.sum() > DARK_SKY * len(ellipse.sky):
        black = (band_mean(window) < 0.5).view(np.uint8)
        window[cv2.dilate(black, np.ones((3, 3), np.uint8)).view(bool)] = np.nan
    to_window = np.array(
        [[cos, -sin, x - left - middle * (cos - sin)], [sin, cos, y - top - middle * (sin + cos)]]
    )
    return _warp(np.ascontiguousarray(window), to_window.astype(np.float32), side)


@kernel
def _warp(window: np.ndarray, to_window: np.ndarray, side: int) -> np.ndarray:
    """Bilinear samples, NaN beyond the edge. The values of `cv2.warpAffine` differ between versions."""
    height, width, bands = window.shape
    sampled = np.full((side, side, bands), np.nan, np.float32)
    for row in range(side):
        first_x = np.float32(row) * to_window[0, 1] + to_window[0, 2]
        first_y = np.float32(row) * to_window[1, 1] + to_window[1, 2]
        for column in range(side):
            x, y = (
                first_x + np.float32(column) * to_window[0, 0],
                first_y + np.float32(column) * to_window[1, 0],
            )
            if 0 <= x < width - 1 and 0 <= y < height - 1:
                left, top = np.uint32(x), np.uint32(y)
                right, low, dx, dy = (
                    left + np.uint32(1),
                    top + np.uint32(1),
                    x - np.float32(left),
                    y - np.float32(top),
                )
                for band in range(bands):
                    upper = window[top, left, band] + dx * (
                        window[top, right, band] - window[top, left, band]
                    )
                    lower = window[low, left, band] + dx * (
                        window[low, right, band] - window[low, left, band]
                    )
                    sampled[row, column, band] = upper + dy * (lower - upper)
    return sampled


def recentred(levels: list[np.ndarray], ellipse: Ellipse, unit: float) -> Ellipse:
    """Find the nucleus again at the stamp's resolution, which may be finer than the search's."""
    if ellipse.is_multiple:
        return ellipse
    step, middle = ellipse.radius / unit, (CENTRE_SIDE - 1) / 2
    light = band_mean(resample(levels, ellipse, CENTRE_SIDE, step, 0.0)) - ellipse.sky.sum() / len(
        ellipse.sky
    )
    reach = middle * math.sqrt((1 + ellipse.axis_ratio**2) / 2)
    x, y = nucleus(blur(np.fmax(light, 0), CENTRE_BLUR), middle, middle, reach)
    return ellipse._replace(x=ellipse.x + (x - middle) * step, y=ellipse.y + (y - middle) * step)


def cut_stamp(levels: list[np.ndarray], ellipse: Ellipse, side: int, unit: float) -> Stamp:
    """A stamp on which the galaxy's radius is `unit` pixels long."""
    sampled = resample(levels, ellipse, side, ellipse.radius / unit, ellipse.angle)
    sampled = blur(sampled, SOFTENING).reshape(sampled.shape)
    bands, light, radii, expected, missing = _fill(sampled, ellipse.sky, unit, ellipse.axis_ratio)
    if ellipse.is_multiple:
        return Stamp(bands, light, np.zeros_like(light), radii, missing)
    foreign = _cap(bands, light, blur(light, unit / TWIN_BLURS), radii, expected, unit, ellipse.noise)
    return Stamp(bands, light, foreign, radii, missing)


@kernel
def _fill(
    sampled: np.ndarray, sky: np.ndarray, unit: float, axis_ratio: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Take out the sky, and fill each gap from the far side of the galaxy or else from its own ring.

    Also returns the symmetric light of each elliptical ring, one pixel wide.
    """
    side, _, count = sampled.shape
    bands, light = np.empty((count, side, side), np.float32), np.zeros((side, side), np.float32)
    radii, middle = np.empty((side, side), np.float32), np.float32((side - 1) / 2)
    for y in range(side):
        dy = np.float32((y - middle) / axis_ratio)
        for x in range(side):
            radii[y, x] = math.sqrt((np.float32(x) - middle) ** 2 + dy * dy) / np.float32(unit)
        for band in range(count):
            for x in range(side):
                bands[band, y, x] = sampled[y, x, band] - sky[band]
            for x in range(side):
                light[y, x] += bands[band, y, x] / np.float32(count)
    rings, area = np.zeros((side, count + 1), np.float32), np.zeros(side, np.float32)
    inner = gaps = any_gaps = 0
    for y in range(side // 2):
        for x in range(side):
            here, there = light[y, x], light[side - 1 - y, side - 1 - x]
            absent = int(math.isnan(here)) + int(math.isnan(there))
            any_gaps += absent
            if radii[y, x] < INNER_RADIUS:
                inner, gaps = inner + 2, gaps + absent
            ring = int(radii[y, x] * unit)
            if absent < 2 and ring < side:
                row, column = (y, x) if here < there or math.isnan(there) else (side - 1 - y, side - 1 - x)
                for band in range(count):
                    rings[ring, band] += bands[band, row, column]
                rings[ring, count] += light[row, column]
                area[ring] += 1
    for ring in range(side):
        for band in range(count + 1):
            rings[ring, band] /= max(area[ring], 1)
    for y in range(side if any_gaps else 0):
        for x in range(side):
            if math.isnan(light[y, x]):
                ring, has_twin = min(side - 1, int(radii[y, x] * unit)), not math.isnan(light[-1 - y, -1 - x])
                for band in range(count):
                    bands[band, y, x] = bands[band, -1 - y, -1 - x] if has_twin else rings[ring, band]
                light[y, x] = light[-1 - y, -1 - x] if has_twin else rings[ring, count]
    return bands, light, radii, rings[:, count].copy(), gaps / max(inner, 1)


@kernel
def _cap(
    bands: np.ndarray,
    light: np.ndarray,
    smooth: np.ndarray,
    radii: np.ndarray,
    expected: np.ndarray,
    unit: float,
    noise: float,
) -> np.ndarray:
    """Cut down, in place, light that neither the far side nor the pixel's ring has, and return it."""
    side = len(light)
    total = area = 0.0
    for ring in range(int(BODY_RADIUS * unit)):
        total, area = total + expected[ring] * math.sqrt(ring + 0.5), area + math.sqrt(ring + 0.5)
    margin = np.float32(CAP_MARGIN * max(total / area, 1.0) + noise)
    foreign = np.zeros((side, side), np.float32)
    for y in range(side):
        for x in range(side):
            if light[y, x] > margin:
                ring = expected[min(side - 1, int(radii[y, x] * unit))]
                cap = (
                    np.float32(CAP_FACTOR) * max(smooth[side - 1 - y, side - 1 - x], ring, np.float32(0))
                    + margin
                )
                if light[y, x] > cap:
                    for band in range(len(bands)):
                        bands[band, y, x] *= cap / light[y, x]
                    foreign[y, x], light[y, x] = light[y, x] - cap, cap
    return foreign
