"""Finding the galaxy in its frame: the sky, the centre and an ellipse that holds it.

Everything rests on symmetry under a half turn. Stars and neighbours have no twin on the far side of the
galaxy, so they drop out, while rings and paired lobes stay.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from galindex.parallel.compiled import announce_compiling, kernel

SEARCH_SIDE = 128  # the longest side on which the search runs
ZOOM_SIDE = 96
SMALLEST_RADIUS = 5.0  # in searched pixels; a smaller object is measured again on a finer level
SKY_SHARE = 0.35  # of the pixels, furthest from the middle
SKY_QUANTILE = 0.3
NOISE_FLOOR = 0.3  # rounding to 8 bits
OFFSET_SCALE = 0.05  # of the frame: how far from the middle a cutout's object is expected
PREFERENCE_POWER = 1.5
LEAST_PREFERENCE = 0.003  # so that a lone galaxy in a corner still outweighs noise in the middle
RADIUS_IN_SIGMAS = 2.05
THINNEST = 0.12
DETECTION_NOISES = 0.75  # light counts from so far above the sky
GLARE_BLURS = 10  # the glare's sigma goes so many times into the frame
GLARE_SHARE, GLARE_NOISES = 0.8, 0.3  # what is taken out, of the glare and of the noise
APERTURE_IN_SIGMAS, SURROUNDING_RING = 1.8, 1.5
FIRST_ROUNDS, LAST_ROUNDS = 6, 8  # of the moments, before and after moving to the nucleus
NUCLEUS_SIGMAS, LEAST_NUCLEUS_REACH, NUCLEUS_POWER = 0.9, 3.0, 6
LEAST_VARIANCE_SHARE = 0.3  # that is left when the smoothing is taken out
WEIGHT_VARIANCES, RIM_DEPTH = 10, 0.3  # the weight ends at √10 sigmas, and its outer part is the rim
NARROWING, PIXEL_VARIANCE = 1.8, 0.1  # makes up for the weights; keeps an ellipse from collapsing
MAD_TO_SIGMA = 1.48
# What tells padding from a black sky. These are shares of the frame, its dark part, its lit part and a box.
LIT_SHARES, HOLES_OF_DARK, HOLES_OF_LIT, BOX_FILLING = (0.02, 0.995), 0.35, 0.1, 0.92
_THIRDS = np.full((1, 3), 1 / 3, np.float32)


class Ellipse(NamedTuple):
    """Where the galaxy is, in the pixels of the full frame.

    Attributes:
        radius: The semi-major axis of an ellipse that holds the visible galaxy.
        angle: Of the major axis, in radians from the columns' direction towards the rows'.
        sky: The level of each band.
        is_padded: Whether black pixels are padding, such as the corners of a rotated image, and not sky.
        is_multiple: Whether it is in pieces, such as radio lobes, of which none is a neighbour.
    """

    x: float
    y: float
    radius: float
    axis_ratio: float
    angle: float
    sky: np.ndarray
    noise: float
    is_padded: bool
    is_multiple: bool = False


def pyramid(display: np.ndarray, longest: int = SEARCH_SIDE) -> list[np.ndarray]:
    """The frame at full size, half size and so on, each of shape (rows, columns, bands)."""
    levels = [display]
    while max(levels[-1].shape) > longest and min(levels[-1].shape[:2]) >= 16:
        height, width = (side // 2 for side in levels[-1].shape[:2])
        even = levels[-1][: 2 * height, : 2 * width]
        levels.append(
            cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA).reshape(height, width, -1)
        )
    return levels


def band_mean(pixels: np.ndarray) -> np.ndarray:
    if pixels.shape[2] == 3:
        return cv2.transform(pixels, _THIRDS)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels.mean(axis=2)


def locate(levels: list[np.ndarray]) -> Ellipse:
    level, left, top = len(levels) - 1, 0, 0
    window = levels[level]
    while True:
        found, zoom = _locate_in(window.astype(np.float32, order="C")), 2**level
        x, y = (found.x + left + 0.5) * zoom - 0.5, (found.y + top + 0.5) * zoom - 0.5
        if found.radius >= SMALLEST_RADIUS or not level:
            return found._replace(x=x, y=y, radius=found.radius * zoom)
        level = max(0, level - 2)
        left, top = (max(0, round((centre + 0.5) / 2**level) - ZOOM_SIDE // 2) for centre in (x, y))
        window = levels[level][top : top + ZOOM_SIDE, left : left + ZOOM_SIDE]


def locate_about(levels: list[np.ndarray], x: float, y: float, radius: float) -> Ellipse:
    """The ellipse of an object whose centre is known, and its radius roughly."""
    level = min(len(levels) - 1, max(0, int(math.log2(radius / SMALLEST_RADIUS / 2))))
    zoom = 2**level
    start = (x + 0.5) / zoom - 0.5, (y + 0.5) / zoom - 0.5, radius / zoom
    found = _locate_in(levels[level].astype(np.float32, order="C"), start)
    return found._replace(
        x=(found.x + 0.5) * zoom - 0.5, y=(found.y + 0.5) * zoom - 0.5, radius=found.radius * zoom
    )


def _locate_in(pixels: np.ndarray, known: tuple[float, float, float] | None = None) -> Ellipse:
    height, width = pixels.shape[:2]
    light = band_mean(pixels)
    smooth = cv2.GaussianBlur(light, (5, 5), 1.0)
    footprint = _footprint(light)
    candidates = inwards(height, width)
    if footprint is not None:
        candidates = candidates[footprint.ravel()[candidates]]
    outer = candidates[: max(1, int(SKY_SHARE * len(candidates))) : 3].copy()
    sky, noise = _sky(pixels, light, smooth, outer)
    excess = np.maximum(smooth - np.float32(sky.sum() / len(sky) + DETECTION_NOISES * noise), np.float32(0))

    x, y = known[:2] if known else _centre(excess, noise)
    symmetric = symmetric_part(excess, x, y)
    start = ((known[2] if known else _best_aperture(symmetric, x, y)) / APERTURE_IN_SIGMAS) ** 2
    xx, xy, yy, base = _moments(symmetric, x, y, start, 0.0, start, 0.0, FIRST_ROUNDS)
    x, y = nucleus(excess, x, y, max(LEAST_NUCLEUS_REACH, NUCLEUS_SIGMAS * math.sqrt((xx + yy) / 2)))
    xx, xy, yy, _ = _moments(symmetric_part(excess, x, y), x, y, xx, xy, yy, base, LAST_ROUNDS)
    spread = math.hypot((xx - yy) / 2, xy)
    # Less the variance of the smoothing.
    major, minor = (
        max(value - 1, LEAST_VARIANCE_SHARE * value)
        for value in ((xx + yy) / 2 + spread, (xx + yy) / 2 - spread)
    )
    axis_ratio, angle = max(math.sqrt(minor / major), THINNEST), math.atan2(2 * xy, xx - yy) / 2
    return Ellipse(
        x, y, RADIUS_IN_SIGMAS * math.sqrt(major), axis_ratio, angle, sky, noise, footprint is not None
    )


def _centre(excess: np.ndarray, noise: float) -> tuple[float, float]:
    height, width = excess.shape
    # Taking out the broadest light keeps the glare of a bright neighbour from drawing the centre.
    coarse = cv2.resize(excess, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    down, across = (blur_matrix(side, math.sqrt(coarse.size) / GLARE_BLURS) for side in coarse.shape)
    coarse -= np.float32(GLARE_SHARE) * (down @ coarse @ across.T) + np.float32(GLARE_NOISES * noise)
    coarse = np.sqrt(np.maximum(coarse, np.float32(0)))
    pivots = inwards(2 * len(coarse) - 1, 2 * coarse.shape[1] - 1)
    row, column = _symmetry_centre(coarse, coarse[::-1, ::-1].copy(), pivots)
    return (column + 1) / 2 * width / coarse.shape[1] - 0.5, (row + 1) / 2 * height / len(coarse) - 0.5


@lru_cache(maxsize=128)
def inwards(height: int, width: int) -> np.ndarray:
    """Flat pixel numbers, from the corners to the middle."""
    down, across = ((2 * np.arange(side) - side + 1) ** 2 // 4 for side in (height, width))
    nearness = (down[0] - down)[:, None] + (across[0] - across)
    # NumPy sorts small integers in linear time.
    return np.argsort(nearness.astype(np.min_scalar_type(down[0] + across[0])), axis=None, kind="stable")


@lru_cache(maxsize=128)
def blur_matrix(side: int, sigma: float) -> np.ndarray:
    """A matrix that blurs along one axis; for a wide Gaussian, a product beats a convolution."""
    weights = np.exp(-0.5 * ((np.arange(side)[:, None] - np.arange(side)) / sigma) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _footprint(light: np.ndarray) -> np.ndarray | None:
    """Where there are data, if black pixels are padding around them; None if they may be sky."""
    lit = (light > 0.5).view(np.uint8)
    count = cv2.countNonZero(lit)
    corners = lit[:: lit.shape[0] - 1, :: lit.shape[1] - 1]
    if not LIT_SHARES[0] * lit.size < count < LIT_SHARES[1] * lit.size or corners.all():
        return None
    # Padding lies outside a convex picture. A black sky shows between its sources too.
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(outlines))
    enclosed = cv2.countNonZero(cv2.fillConvexPoly(np.zeros_like(lit), hull, (1,)))
    if enclosed - count > min(HOLES_OF_DARK * (lit.size - count), HOLES_OF_LIT * count):
        return None
    # A small picture has straight sides, unlike an object whose sky was clipped away.
    if count < lit.size / 2 and cv2.contourArea(hull) < BOX_FILLING * math.prod(cv2.minAreaRect(hull)[1]):
        return None
    inside = cv2.erode(lit, np.ones((5, 5), np.uint8))
    return inside.view(bool) if cv2.countNonZero(inside) > 0.5 * count else None


def _sky(
    pixels: np.ndarray, light: np.ndarray, smooth: np.ndarray, outer: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each band's sky, from a low quantile of the `outer` pixels, and the noise of their mean."""
    values = smooth.take(outer)
    scatter = np.sort(np.abs(light.take(outer) - values))[len(outer) // 2]
    level, limit = np.sort(values)[[int(SKY_QUANTILE * len(outer)), int(2 * SKY_QUANTILE * len(outer))]]
    return _sky_by_band(pixels, outer, values, level, limit), max(MAD_TO_SIGMA * float(scatter), NOISE_FLOOR)


@kernel
def _sky_by_band(
    pixels: np.ndarray, outer: np.ndarray, values: np.ndarray, level: float, limit: float
) -> np.ndarray:
    """`level`, with the tint of the pixels that are no brighter than `limit`."""
    bands, flat = pixels.shape[2], pixels.ravel()
    sky, total, count = np.zeros(bands, np.float32), 0.0, 0
    for number in range(len(outer)):
        if values[number] <= limit:
            count += 1
            for band in range(bands):
                sky[band] += flat[outer[number] * bands + band]
                total += flat[outer[number] * bands + band]
    for band in range(bands):
        sky[band] = level + (sky[band] - total / bands) / count
    return sky


@kernel
def symmetric_part(image: np.ndarray, x: float, y: float) -> np.ndarray:
    """The lesser of each pixel and its twin beyond (x, y). A pixel whose twin is off the frame stays."""
    height, width = image.shape
    across, down = math.floor(2 * x), math.floor(2 * y)
    right, low = np.float32(2 * x - across), np.float32(2 * y - down)
    first, last = max(0, across - width + 2), min(width, across + 1)
    lesser, twins = image.copy(), np.empty(max(0, last - first), np.float32)
    for row in range(max(0, down - height + 2), min(height, down + 1)):
        upper, lower = image[down - row, across - last + 1 :], image[down - row + 1, across - last + 1 :]
        for column in range(len(twins)):
            above = upper[column] + right * (upper[column + 1] - upper[column])
            below = lower[column] + right * (lower[column + 1] - lower[column])
            twins[column] = above + low * (below - above)
        span, end = lesser[row, first:last], np.uint64(len(twins) - 1)
        for column in range(len(span)):
            span[column] = min(span[column], twins[end - np.uint64(column)])
    return lesser


@kernel
def _symmetric_light(image: np.ndarray, turned: np.ndarray, row: int, column: int) -> float:
    """How much light has a twin beyond the point (row / 2, column / 2)."""
    height, width = image.shape
    first, last = max(0, column - width + 1), min(width, column + 1)
    total = np.float32(0)
    for y in range(max(0, row - height + 1), min(height, row + 1)):
        here, there = image[y, first:last], turned[height - 1 - row + y, width - 1 - column + first :]
        for x in range(len(here)):
            total += min(here[x], there[x])
    return float(total)


@kernel
def _symmetry_centre(image: np.ndarray, turned: np.ndarray, pivots: np.ndarray) -> tuple[int, int]:
    """In half pixels, the point about which most light is symmetric, with a preference for the middle."""
    height, width = image.shape
    total = _symmetric_light(image, image, height - 1, width - 1)
    best, row, column = -1.0, 0, 0
    for number in range(len(pivots) - 1, -1, -1):
        y, x = pivots[number] // (2 * width - 1), pivots[number] % (2 * width - 1)
        offset = ((y - height + 1) ** 2 + (x - width + 1) ** 2) / (4 * height * width * OFFSET_SCALE**2)
        preference = (1 + offset) ** -PREFERENCE_POWER + LEAST_PREFERENCE
        if total * preference <= best:
            break
        score = _symmetric_light(image, turned, y, x) * preference
        if score > best:
            best, row, column = score, y, x
    # The preference picks the object, but must not pull on its centre.
    best = _symmetric_light(image, turned, row, column)
    while True:
        from_row, from_column = row, column
        for y in range(max(0, from_row - 1), min(2 * height - 1, from_row + 2)):
            for x in range(max(0, from_column - 1), min(2 * width - 1, from_column + 2)):
                score = _symmetric_light(image, turned, y, x)
                if score > best:
                    best, row, column = score, y, x
        if row == from_row and column == from_column:
            return row, column


@kernel
def _best_aperture(image: np.ndarray, x: float, y: float) -> float:
    """The radius of the circle whose light stands out most from the noise and from the ring around it."""
    height, width = image.shape
    rings = height + width + 2
    light, area = np.zeros(rings), np.zeros(rings)
    for row in range(height):
        for column in range(row % 2, width, 2):
            ring = int(math.sqrt((column - x) ** 2 + (row - y) ** 2) + 0.5)
            light[ring] += image[row, column]
            area[ring] += 1
    best, radius, inside, inside_area = 0.0, 2.0, 0.0, 0.0
    for ring in range(rings):
        inside += light[ring]
        inside_area += area[ring]
        around = min(rings - 1, int(SURROUNDING_RING * ring) + 2)
        if area[around]:
            score = (inside - 0.5 * inside_area * light[around] / area[around]) / (ring + 1.5)
            if score > best:
                best, radius = score, ring + 1.0
    return radius


@kernel
def _moments(
    image: np.ndarray, x: float, y: float, xx: float, xy: float, yy: float, base: float, rounds: int
) -> tuple[float, float, float, float]:
    """Adaptive second moments: weigh the light by an ellipse, fit the ellipse to the result, and repeat.

    `base` is half of the light on the ellipse's rim, which is taken out so that a halo cannot inflate it.
    """
    height, width = image.shape
    zero, one = np.float32(0), np.float32(1)
    for _ in range(rounds):
        scale = 1 / (WEIGHT_VARIANCES * (xx * yy - xy * xy))
        a, b, c = np.float32(yy * scale), np.float32(-2 * xy * scale), np.float32(xx * scale)
        reach_x, reach_y, floor = (
            math.sqrt(WEIGHT_VARIANCES * xx),
            math.sqrt(WEIGHT_VARIANCES * yy),
            np.float32(base),
        )
        first, last = max(0, int(x - reach_x)), min(width, int(x + reach_x) + 2)
        total = sum_xx = sum_xy = sum_yy = rim = rim_area = zero
        for row in range(max(0, int(y - reach_y)), min(height, int(y + reach_y) + 2)):
            dy, start, values = np.float32(row - y), np.float32(first - x), image[row, first:last]
            row_sum = row_x = row_xx = row_rim = row_area = zero
            for column in range(len(values)):
                dx = np.float32(np.int32(column)) + start
                depth = max(one - (a * dx * dx + b * dx * dy + c * dy * dy), zero)
                on_rim = depth * max(np.float32(RIM_DEPTH) - depth, zero)
                weight = depth * depth * depth * max(values[column] - floor, zero)
                row_sum, row_x, row_xx = row_sum + weight, row_x + weight * dx, row_xx + weight * dx * dx
                row_rim, row_area = row_rim + on_rim * values[column], row_area + on_rim
            total, rim, rim_area = total + row_sum, rim + row_rim, rim_area + row_area
            sum_xx, sum_xy, sum_yy = sum_xx + row_xx, sum_xy + row_x * dy, sum_yy + row_sum * dy * dy
        if total <= 0:
            break
        base = float(0.5 * rim / rim_area) if rim_area > 0 else base
        gain = NARROWING / float(total)
        xx, xy, yy = (
            gain * float(sum_xx) + PIXEL_VARIANCE,
            gain * float(sum_xy),
            gain * float(sum_yy) + PIXEL_VARIANCE,
        )
    return xx, xy, yy, base


@kernel
def nucleus(image: np.ndarray, x: float, y: float, reach: float) -> tuple[float, float]:
    """The centroid of the brightest light near (x, y), if (x, y) is on its slope and not in a hollow."""
    total = sum_x = sum_y = brightest = here = 0.0
    for row in range(max(0, int(y - reach)), min(image.shape[0], int(y + reach) + 2)):
        for column in range(max(0, int(x - reach)), min(image.shape[1], int(x + reach) + 2)):
            nearness = 1 - ((column - x) ** 2 + (row - y) ** 2) / reach**2
            if nearness > 0:
                weight = (image[row, column] * nearness) ** NUCLEUS_POWER
                total, sum_x, sum_y = total + weight, sum_x + weight * column, sum_y + weight * row
                brightest = max(brightest, image[row, column])
                here += image[row, column] * max(0.0, 1 - abs(column - x)) * max(0.0, 1 - abs(row - y))
    if total < 1e-6:
        return x, y
    trust = min(max(4 * here / brightest - 1, 0.0), 1.0)
    return x + trust * (sum_x / total - x), y + trust * (sum_y / total - y)


announce_compiling(nucleus)
