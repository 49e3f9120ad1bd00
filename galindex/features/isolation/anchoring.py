"""Whether there is an object at a position, and where its centre is."""

import math
from typing import NamedTuple

import numpy as np

from galindex.features.background import noise_of
from galindex.features.grid import Grid, smoothed
from galindex.parallel.compiled import kernel

SIDE, LEAST_SIDE = 40, 5  # of the window that is searched at each scale
BLURS = (1.0, 1.6, 2.56)  # in its pixels; the differences of successive ones are two scales of an octave
SIGNIFICANCE = 4.5
SLACK, SLACK_SCALES = 3.5, 1.2  # a position may miss by so many pixels, and so many times the object's scale
ON_THE_SLOPE = 0.12  # but beyond those pixels, only where the light is this share of the object's peak
HOST_MERIT, HOST_SCALES, HOST_WIDTH = 0.3, 0.9, 2.0
SPREAD, LEVEL_POINTS = 0.3, 8  # of the mean, the median of light that is spread out
HOLLOW = 0.5  # of the light around it
DIFFERENCE_NOISE, TIED_PIXELS = 0.5, 2.0  # a difference of blurs has that share of the first blur's noise


class Spot(NamedTuple):
    """The centre of an object, and the sigma of the Gaussian that matches its core."""

    x: float
    y: float
    scale: float


def spot_at(light: np.ndarray, x: float, y: float) -> Spot | None:
    """The object that stands out most near a position, at any scale. `light` has no sky; NaN is a gap.

    Differences of blurs do not feel a slope, so a faint galaxy shows on the halo of a bright one.
    """
    found: Spot | None = None
    best, step, white, is_rising = 0.0, 1, math.inf, True
    while step == 1 or 10 * step < max(light.shape):
        grid = Grid.about(x, y, SIDE, step).within(light.shape)
        if min(grid.rows, grid.columns) < LEAST_SIDE:
            break
        window, (across, down) = grid.cut(light), grid.on_grid(x, y)
        blurs = [smoothed(window, sigma) for sigma in BLURS]
        # Structure passes for noise at wide scales, where true noise has fallen much as white noise does.
        noise = noise_of(blurs[0], 4)
        white = min(white, noise * step * TIED_PIXELS) if noise else white
        noise = min(noise, white / step)
        for fine, coarse, sigma in zip(blurs, blurs[1:], BLURS, strict=False):
            least = SIGNIFICANCE * DIFFERENCE_NOISE * noise / sigma
            merit, column, row = _best_peak(
                fine, coarse, across, down, SLACK / step + SLACK_SCALES * sigma, least
            )
            spot = Spot(*grid.in_frame(column, row), sigma * step)
            # Once the merit has fallen, a wider scale shows what the object lies on, or what it is a knot of.
            is_host = (
                merit > HOST_MERIT * best and math.hypot(spot.x - x, spot.y - y) < HOST_SCALES * spot.scale
            )
            is_host = is_host and found is not None and spot.scale > HOST_WIDTH * found.scale
            is_better = is_host or (is_rising and merit > best)
            if is_better and _is_at(light, spot, x, y, float(coarse[round(row), round(column)]) - least):
                best, found, is_rising = merit, spot, True
            elif found:
                is_rising = False
        step *= 2
    return found


def level_at(light: np.ndarray, x: float, y: float, reach: float) -> tuple[float, float]:
    """The median and the mean of a square."""
    square = light[Grid.about(x, y, 2 * round(reach) + 1).within(light.shape).window]
    every = 1 + int(reach) // LEVEL_POINTS
    values = np.sort(square[::every, ::every], axis=None)
    if not (count := int(values.searchsorted(np.inf))):
        return 0.0, 0.0
    return float(values[count // 2]), float(
        np.nanmean(square) if count < len(values) else np.nansum(square) / square.size
    )


def _is_at(light: np.ndarray, spot: Spot, x: float, y: float, surroundings: float) -> bool:
    """Not if the spot is a hollow or a blurred star, or if the position is far down its slope."""
    if spot.scale > 2:
        median, mean = level_at(light, spot.x, spot.y, spot.scale)
        if (
            median < SPREAD * mean
            or level_at(light, spot.x, spot.y, spot.scale / 3)[0] < HOLLOW * surroundings
        ):
            return False
    is_near = math.hypot(spot.x - x, spot.y - y) < SLACK + 1
    return is_near or level_at(light, x, y, 1)[0] > ON_THE_SLOPE * level_at(light, spot.x, spot.y, 1)[0]


@kernel
def _best_peak(
    fine: np.ndarray, coarse: np.ndarray, x: float, y: float, slack: float, least: float
) -> tuple[float, float, float]:
    """The merit, column and row of the highest peak of `fine - coarse`, with a preference for the nearest."""
    contrast, best, best_x, best_y = fine - coarse, 0.0, x, y
    for row in range(1, len(fine) - 1):
        for column in range(1, fine.shape[1] - 1):
            value, is_peak = contrast[row, column], True
            if not value > least:
                continue
            for near in range(9):
                is_peak &= value >= contrast[row + near // 3 - 1, column + near % 3 - 1]
            miss = math.hypot(column - x, row - y) / slack
            if is_peak and miss < 1:
                merit = value * math.exp(-4 * miss * miss)
                if merit > best:
                    west, east = contrast[row, column - 1], contrast[row, column + 1]
                    north, south = contrast[row - 1, column], contrast[row + 1, column]
                    best = merit
                    best_x = column + (east - west) / (2 * max(2 * value - east - west, 1e-30))
                    best_y = row + (south - north) / (2 * max(2 * value - south - north, 1e-30))
    return best, best_x, best_y
