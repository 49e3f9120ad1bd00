"""Concentration, asymmetry and smoothness (Conselice 2003), and Gini and M20 (Lotz et al. 2004)."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from galindex.features.profiles import PETROSIAN_RATIO, Oval
from galindex.features.stamp import blur
from galindex.parallel.compiled import kernel

APERTURE = 1.5  # Petrosian radii
BRIGHTEST_SHARE = 0.2  # of the light, for M20
LEAST_ENCLOSED = 0.05  # of the light: a Petrosian radius that holds less is noise
LEAST_RADIUS = 1e-3
OUTLINE_BLUR = 0.2  # Petrosian radii
FINEST_STEP = 0.05  # pixels, in the search for the centre


class Morphology(NamedTuple):
    """The five statistics, NaN where there is no light to measure.

    Attributes:
        concentration: 5 log10(r80 / r20) in circles. About 2.7 for an exponential, 4 or more for r^(1/4).
        asymmetry: The share of light that a half turn changes, at the best centre, less the sky's.
        smoothness: The share of light above a boxcar of a quarter Petrosian radius, without the centre.
        gini: Over pixels whose boxcar is above the Petrosian isophote. 0 if they are equally bright, 1
            if one holds all the light.
        m20: log10 of the share of the second moment that the brightest fifth of the light has.
    """

    concentration: float
    asymmetry: float
    smoothness: float
    gini: float
    m20: float


UNMEASURED = Morphology(*[math.nan] * 5)


def on_stamp(flux: np.ndarray, elliptical_radii: np.ndarray) -> Morphology:
    """Of a square, sky-subtracted float32 image, about its middle. `elliptical_radii` are in pixels."""
    radii, squares = _circles(len(flux))
    petrosian, reach, concentration = _circular(flux, radii)
    if math.isnan(concentration):
        return UNMEASURED
    box = max(3, 2 * int(petrosian / 8) + 1)
    smooth, turned = cv2.blur(flux, (box, box)), flux[::-1, ::-1].copy()
    circles, sky = (petrosian / 4, reach, reach), _sky_residuals(flux, smooth, radii >= reach)
    residuals = _residuals(flux, turned, smooth, radii, circles, sky, 1 + len(flux) // 100)
    _, major, threshold = _growth_curve(flux, elliptical_radii, 1)
    body = (smooth >= max(threshold, 0)) & (elliptical_radii < 2 * major)
    values = np.abs(flux[body])
    return Morphology(concentration, *residuals, *_inequality(values, np.sort(values), squares[body]))


def on_pixels(flux: np.ndarray, oval: Oval, unusable: np.ndarray | None, sky: np.ndarray) -> Morphology:
    """Of a square image that no resampling has smoothed, by statmorph's conventions.

    `oval` is the light's centroid and shape, and `sky` a patch with nothing but noise.
    """
    petrosian, reach, _ = _circular(flux, Oval(oval.x, oval.y).on(flux.shape), 2)
    sky_odd = float(np.abs(sky - sky[::-1, ::-1]).mean())
    x, y = _least_asymmetric(flux, oval.x, oval.y, reach, sky_odd)
    if math.hypot(x - oval.x, y - oval.y) > petrosian / 4:
        row, column = divmod(int(flux.argmax()), len(flux))
        x, y = _least_asymmetric(flux, float(column), float(row), reach, sky_odd)
        shares = (_unpaired_share(flux, *at, reach, sky_odd) for at in ((x, y), oval[:2]))
        if math.hypot(x - column, y - row) > petrosian / 4 or next(shares) > next(shares):  # a mere knot
            x, y = oval[:2]
    oval, radii = oval._replace(x=x, y=y), Oval(x, y).on(flux.shape)
    petrosian, wider, concentration = _circular(flux, radii, 2)
    if math.isnan(concentration):
        return UNMEASURED
    turned = _turned(flux if unusable is None else np.where(unusable, np.float32("nan"), flux), x, y)
    if unusable is not None:
        radii[unusable] = np.inf
    # From the bottom up, as in a FITS file: a boxcar of even size leans to one side.
    box = max(1, int(petrosian / 4))
    smooth, smooth_sky = (cv2.blur(one, (box, box), anchor=(box // 2, (box - 1) // 2)) for one in (flux, sky))
    noise = _sky_residuals(sky, smooth_sky, np.ones(sky.shape, bool))
    residuals = _residuals(flux, turned, smooth, radii, (petrosian / 4, reach, wider), noise, 0)
    asymmetry, smoothness = residuals
    return Morphology(concentration, asymmetry, smoothness, *_inequality_on_pixels(flux, oval))


def _inequality_on_pixels(flux: np.ndarray, oval: Oval) -> tuple[float, float]:
    radii = oval.on(flux.shape)
    major = _growth_curve(flux, radii, 1)[1]
    blurred = blur(flux, round(OUTLINE_BLUR * major, 1))
    values, squares = _outlined(flux, blurred, radii, major)
    return _inequality(values, np.sort(values), squares)


@kernel
def _outlined(
    flux: np.ndarray, blurred: np.ndarray, radii: np.ndarray, major: float
) -> tuple[np.ndarray, np.ndarray]:
    """The light of the pixels above the Petrosian isophote, and their squared distances from its centroid."""
    rim = area = np.float32(0)
    for y in range(len(flux)):
        for x in range(len(flux)):
            on_rim = np.float32(abs(radii[y, x] - np.float32(major)) < 1)
            rim, area = rim + on_rim * blurred[y, x], area + on_rim
    level, count = rim / max(area, np.float32(1)), 0
    values, places = np.empty(flux.size, np.float32), np.empty((2, flux.size), np.float32)
    for y in range(len(flux)):
        for x in range(len(flux)):
            if blurred[y, x] >= level:
                values[count], places[0, count], places[1, count] = abs(flux[y, x]), x, y
                count += 1
    values, squares = values[:count], np.zeros(count, np.float32)
    for axis in range(2):
        along = places[axis, :count]
        squares += (along - (along * values).sum() / values.sum()) ** 2
    return values, squares


def _circular(flux: np.ndarray, radii: np.ndarray, rings: int = 1) -> tuple[float, float, float]:
    """The Petrosian radius in circles, that of the aperture, and the concentration within it.

    There are so many `rings` to a pixel.
    """
    growth, petrosian, _ = _growth_curve(flux, radii, rings)
    petrosian /= rings
    reach, steps = min(APERTURE * petrosian, len(flux) / 2), np.arange(len(growth)) / rings
    total = float(np.interp(reach, steps, growth))
    if total <= 0:
        return petrosian, reach, math.nan
    r20, r80 = np.interp((0.2 * total, 0.8 * total), np.maximum.accumulate(growth), steps)
    return petrosian, reach, 5 * math.log10(max(r80, LEAST_RADIUS) / max(r20, LEAST_RADIUS))


@kernel
def _least_asymmetric(flux: np.ndarray, x: float, y: float, reach: float, sky: float) -> tuple[float, float]:
    """The point near (x, y) about which a half turn changes least of the light within `reach`."""
    step, best = max(0.4, reach / 15), _unpaired_share(flux, x, y, reach, sky)
    first_x, first_y = x, y
    while step > FINEST_STEP:
        for dx, dy in ((step, 0.0), (-step, 0.0), (0.0, step), (0.0, -step)):
            if math.hypot(x + dx - first_x, y + dy - first_y) < reach / 3:
                share = _unpaired_share(flux, x + dx, y + dy, reach, sky)
                if share < best:
                    best, x, y = share, x + dx, y + dy
                    break
        else:
            step /= 2
    return x, y


@kernel
def _unpaired_share(flux: np.ndarray, x: float, y: float, reach: float, sky: float) -> float:
    """Over half of the circle, which is enough."""
    side, across, down = len(flux), math.floor(2 * x), math.floor(2 * y)
    right, low, twins = np.float32(2 * x - across), np.float32(2 * y - down), np.empty(side, np.float32)
    odd = light = np.float32(0)
    for row in range(max(0, down - side + 2, math.ceil(y - reach)), min(side, down + 1, math.floor(y) + 1)):
        half = math.sqrt(max(reach**2 - (row - y) ** 2, 0.0))
        first, last = max(0, across - side + 2, math.ceil(x - half)), min(side, across + 1, int(x + half) + 1)
        if last > first:
            _twin_row(flux, down - row, across - last + 1, right, low, twins[: last - first])
            here, end = flux[row, first:last], np.uint64(last - first - 1)
            for column in range(len(here)):
                twin = twins[end - np.uint64(column)]
                odd, light = (
                    odd + (abs(here[column] - twin) - np.float32(sky)),
                    light + abs(here[column]) + abs(twin),
                )
    return float(odd / light) if light > 0 else np.inf


@kernel
def _twin_row(flux: np.ndarray, row: int, first: int, right: float, low: float, out: np.ndarray) -> None:
    upper, lower = flux[row, first:], flux[row + 1, first:]
    for column in range(len(out)):
        above = upper[column] + right * (upper[column + 1] - upper[column])
        below = lower[column] + right * (lower[column + 1] - lower[column])
        out[column] = above + low * (below - above)


@kernel
def _turned(flux: np.ndarray, x: float, y: float) -> np.ndarray:
    side, across, down = len(flux), math.floor(2 * x), math.floor(2 * y)
    first, last = max(0, across - side + 2), min(side, across + 1)
    turned, twins = np.full_like(flux, np.nan), np.empty(max(0, last - first), np.float32)
    for row in range(max(0, down - side + 2), min(side, down + 1)):
        _twin_row(
            flux, down - row, across - last + 1, np.float32(2 * x - across), np.float32(2 * y - down), twins
        )
        for column in range(len(twins)):
            turned[row, last - 1 - column] = twins[column]
    return turned


@kernel
def _inequality(values: np.ndarray, ranked: np.ndarray, squared_radii: np.ndarray) -> tuple[float, float]:
    count, total, weighted = len(ranked), 0.0, 0.0
    for rank in range(count):
        total, weighted = total + ranked[rank], weighted + (2 * rank - count + 1) * ranked[rank]
    if count < 2 or total <= 0:
        return math.nan, math.nan
    rank, brightest = count, 0.0
    while brightest < BRIGHTEST_SHARE * total:
        rank -= 1
        brightest += ranked[rank]
    moment = bright_moment = 0.0
    for pixel in range(count):
        moment += values[pixel] * squared_radii[pixel]
        bright_moment += values[pixel] * squared_radii[pixel] * (values[pixel] >= ranked[rank])
    return weighted / (total * (count - 1)), math.log10(bright_moment / moment)


@cache
def _circles(side: int) -> tuple[np.ndarray, np.ndarray]:
    offsets = (np.arange(side, dtype=np.float32) - np.float32((side - 1) / 2)) ** 2
    squares = offsets[:, None] + offsets
    return np.sqrt(squares), squares


@kernel
def _growth_curve(flux: np.ndarray, radii: np.ndarray, rings: int) -> tuple[np.ndarray, float, float]:
    """The light within each whole radius, the Petrosian radius, and the surface brightness there."""
    side = len(flux)
    last = side // 2 * rings
    growth, area = np.zeros(last + 3), np.zeros(last + 3)
    sums, values, places = np.zeros((4, last + 1, 4), np.float32), flux.ravel(), radii.ravel()
    for pixel in range(len(values)):
        place = places[pixel] * np.float32(rings) + np.float32(0.5)
        if place < last + 1:  # a pixel is shared between the two rings that it straddles
            inner, turn = np.uint32(place), np.uint32(pixel & 3)  # turns keep additions from waiting
            outer = place - np.float32(inner)
            sums[turn, inner, 0] += values[pixel]
            sums[turn, inner, 1] += values[pixel] * outer
            sums[turn, inner, 2] += np.float32(1)
            sums[turn, inner, 3] += outer
    for ring in range(last + 1):
        for light, outer_light, pixels, outer_pixels in sums[:, ring]:
            growth[ring] += light - outer_light
            growth[ring + 1] += outer_light
            area[ring] += pixels - outer_pixels
            area[ring + 1] += outer_pixels
    for ring in range(1, last + 1):
        growth[ring] += growth[ring - 1]
        area[ring] += area[ring - 1]
    earlier, brightness = 1.0, 0.0
    for ring in range(2 * rings, last):
        brightness = (growth[ring + 1] - growth[ring - 1]) / max(area[ring + 1] - area[ring - 1], 1e-9)
        ratio = brightness * area[ring] / growth[ring] if growth[ring] > 0 else 1.0
        if ratio < PETROSIAN_RATIO and growth[ring] > LEAST_ENCLOSED * growth[last]:
            radius = ring - (PETROSIAN_RATIO - ratio) / max(earlier - ratio, PETROSIAN_RATIO - ratio)
            return growth[: last + 1], radius, PETROSIAN_RATIO * growth[ring] / area[ring]
        earlier = ratio
    return growth[: last + 1], float(last), brightness


@kernel
def _sky_residuals(flux: np.ndarray, smooth: np.ndarray, is_sky: np.ndarray) -> tuple[float, float]:
    """What a pixel of sky adds to the asymmetry and to the smoothness."""
    area = odd = rough = np.float32(0)
    turned = flux[::-1, ::-1].copy()
    for y in range(len(flux)):
        for x in range(flux.shape[1]):
            counts = np.float32(is_sky[y, x])
            area, odd = area + counts, odd + counts * abs(flux[y, x] - turned[y, x])
            rough += counts * max(flux[y, x] - smooth[y, x], np.float32(0))
    return float(odd / area), float(rough / area)


@kernel
def _residuals(
    flux: np.ndarray,
    turned: np.ndarray,
    smooth: np.ndarray,
    radii: np.ndarray,
    circles: tuple[float, float, float],
    sky: tuple[float, float],
    margin: int,
) -> tuple[float, float]:
    """Asymmetry within the second of the `circles`, and smoothness between the first and the third.

    `turned` is tried up to `margin` pixels to each side. Where it is NaN, a pixel is left out.
    """
    side, zero = len(flux), np.float32(0)
    hole, reach, rim = np.float32(circles[0]), np.float32(circles[1]), np.float32(circles[2])
    light = area = rough = ring_light = ring_area = zero
    for y in range(side):
        for x in range(side):
            value, inside = flux[y, x], np.float32((radii[y, x] < reach) & (turned[y, x] == turned[y, x]))
            in_ring = np.float32((radii[y, x] > hole) & (radii[y, x] < rim))
            light, area = light + inside * abs(value), area + inside
            rough += in_ring * max(value - smooth[y, x], zero)
            ring_light, ring_area = ring_light + in_ring * value, ring_area + in_ring
    least, near = np.inf, circles[1] if margin else side
    first, last = max(margin, int(side / 2 - near)), min(side - margin, int(side / 2 + near) + 1)
    for down in range(-margin, margin + 1):
        for right in range(-margin, margin + 1):
            odd = zero
            for y in range(first, last):
                here, there = flux[y, first:last], turned[y + down, first + right :]
                ring = radii[y, first:last]
                for x in range(len(here)):
                    change = abs(here[x] - there[x])
                    odd += change if (ring[x] < reach) & (change == change) else zero
            least = min(least, float(odd))
    return float((least - area * sky[0]) / light), float((rough - ring_area * sky[1]) / ring_light)
