"""Companions, tails and lobes: the light that the galaxy's symmetric ellipse does not account for."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import RADII, RING_AREAS, ring_mean
from galindex.features.locating import band_mean
from galindex.features.scene import Scene
from galindex.features.stamp import resample
from galindex.parallel.compiled import kernel

_INNER_AND_OUTER = np.array([RING_AREAS * (RADII < 0.6), RING_AREAS * (RADII >= 0.6)])
WIDE_SIDE, WIDE_RADII = 40, 3.0


def _measure(scene: Scene) -> np.ndarray:
    """`overlapping` and `nearby` are the log shares of light cut away within and beyond 0.6 of the radius.

    The rest see three radii around, with nothing cut away. `outside` is the log share of light beyond the
    ellipse and `brightest_outside` its log peak; `offset`, `width` and `bend` are the distance of all the
    light's centroid, its spread across the major axis, and the curvature of its spine.
    """
    frame, ellipse = scene.frame, scene.frame.ellipse
    shares = _INNER_AND_OUTER @ ring_mean(frame.foreign) / (frame.raised_profile @ RING_AREAS)
    wide = resample(
        scene.levels, ellipse, WIDE_SIDE, 2 * WIDE_RADII * ellipse.radius / WIDE_SIDE, ellipse.angle
    )
    threshold = float(ellipse.sky.sum()) / len(ellipse.sky) + 2 * ellipse.noise + 0.1 * frame.level
    around = _surroundings(np.ascontiguousarray(band_mean(wide)), threshold, frame.level, ellipse.axis_ratio)
    return np.log(np.array([*shares, *around]) + _FLOORS)


@kernel
def _surroundings(light: np.ndarray, threshold: float, level: float, axis_ratio: float) -> tuple[float, ...]:
    middle, step = (len(light) - 1) / 2, 2 * WIDE_RADII / len(light)
    total, outside, brightest = 1e-6, 0.0, 0.0
    sum_x = sum_y = sum_xx = sum_yy = sum_xxy = 0.0
    for row in range(len(light)):
        for column in range(len(light)):
            x, y = (column - middle) * step, (row - middle) * step
            if light[row, column] > threshold and x * x + y * y < WIDE_RADII**2:
                value = (light[row, column] - threshold) * (1 - (x * x + y * y) / WIDE_RADII**2) ** 2
                beyond = value * min(max(2 * math.sqrt(x * x + (y / (axis_ratio + step)) ** 2) - 2, 0.0), 1.0)
                total, outside, brightest = total + value, outside + beyond, max(brightest, beyond)
                sum_x, sum_y = sum_x + value * x, sum_y + value * y
                sum_xx, sum_yy, sum_xxy = (
                    sum_xx + value * x * x,
                    sum_yy + value * y * y,
                    sum_xxy + value * x * x * y,
                )
    bend = abs(sum_xxy - sum_xx * sum_y / total) / (sum_xx + 1e-6)
    return (
        outside / total,
        brightest / level,
        math.hypot(sum_x, sum_y) / total,
        math.sqrt(sum_yy / total),
        bend,
    )


_FLOORS = (0.01, 0.01, 0.05, 0.3, 0.05, 0.05, 0.05)
FAMILY = Family(
    "shape", ["overlapping", "nearby", "outside", "brightest_outside", "offset", "width", "bend"], _measure
)
