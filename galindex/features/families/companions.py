"""Companions, tails and lobes: the light that the galaxy's symmetric ellipse does not account for."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import RADII, RING_AREAS, ring_mean
from galindex.features.locating import band_mean
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.stamp import resample
from galindex.parallel.compiled import kernel

OVERLAP_RADIUS = 0.6
_INNER_AND_OUTER = np.array([RING_AREAS * (RADII < OVERLAP_RADIUS), RING_AREAS * (RADII >= OVERLAP_RADIUS)])
WIDE_SIDE, WIDE_RADII = 40, 3.0
THRESHOLD_OF_NOISE, THRESHOLD_OF_LEVEL, LEAST_WEIGHT = 2, 0.1, 1e-6
QUANTITIES = {  # each with its floor
    "overlapping": (
        0.01,
        Meaning(
            "The light of stars, neighbours and lone bright knots within 60% of the galaxy's radius, over "
            "the galaxy's own.",
            *("ln of a ratio", -4.7, -3, "nothing overlapping the body", "a star or clump on the body"),
        ),
    ),
    "nearby": (
        0.01,
        Meaning(
            "The light of stars, neighbours and lone bright knots from 60% to 110% of the galaxy's radius, "
            "over the galaxy's own.",
            *("ln of a ratio", -4.7, -2, "no neighbour at the edge", "a star or neighbour at the edge"),
        ),
    ),
    "outside": (
        0.05,
        Meaning(
            "The share of the light within three radii that lies outside the galaxy's ellipse.",
            *("ln of a share", -3, 0.05, "empty surroundings", "much light in the surroundings"),
        ),
    ),
    "brightest_outside": (
        0.3,
        Meaning(
            "The brightest spot outside the galaxy and within three radii, over the galaxy's mean "
            "brightness; further ones count for less.",
            *("ln of a ratio", -1.3, 2, "nothing bright nearby", "a bright star or neighbour nearby"),
        ),
    ),
    "offset": (
        0.05,
        Meaning(
            "The distance from the galaxy's centre to the centroid of all the light within three radii.",
            *("ln of a length in radii", -3, 0.5),
            *("light balanced about the centre", "extra light to one side"),
        ),
    ),
    "width": (
        0.05,
        Meaning(
            "The root mean square distance from the major axis of all the light within three radii.",
            *("ln of a length in radii", -3, 0.5),
            *("light close to the major axis", "light far from the major axis"),
        ),
    ),
    "bend": (
        0.05,
        Meaning(
            "How far the light within three radii curves to one side of the major axis, as with a tail or a "
            "neighbour off one end.",
            *("ln of a length in radii", -3, 0.5),
            *("light along a straight line", "light that bends to one side"),
        ),
    ),
}
_FLOORS = [floor for floor, _ in QUANTITIES.values()]


def _measure(scene: Scene) -> np.ndarray:
    """Logs of shares and lengths, each with its own floor, which is all that a flat image gives.

    `overlapping` and `nearby` are the light cut from the stamp within and beyond 0.6 R, over the raised
    profile's.

    The rest see 3 R around in 40 × 40 pixels, with nothing cut away and lengths in R. A pixel weighs its
    light above the sky, twice the noise and a tenth of the level, times (1 - r² / 9)². It counts as outside
    by a share that grows from 0 to 1 between 1 and 1.5 times the ellipse.

    - `outside`: the share of the weight that is outside. `brightest_outside`: its highest, over the level.
    - `offset`: the distance of the centroid. `width`: the root mean square distance from the major axis.
    - `bend`: |covariance of x² and y| over the mean of x², the curvature of the spine.
    """
    frame, ellipse = scene.frame, scene.frame.ellipse
    shares = _INNER_AND_OUTER @ ring_mean(frame.foreign) / (frame.raised_profile @ RING_AREAS)
    wide = resample(
        scene.levels, ellipse, WIDE_SIDE, 2 * WIDE_RADII * ellipse.radius / WIDE_SIDE, ellipse.angle
    )
    threshold = (
        float(ellipse.sky.sum()) / len(ellipse.sky)
        + THRESHOLD_OF_NOISE * ellipse.noise
        + THRESHOLD_OF_LEVEL * frame.level
    )
    around = _surroundings(np.ascontiguousarray(band_mean(wide)), threshold, frame.level, ellipse.axis_ratio)
    return np.log(np.add([*shares, *around], _FLOORS))


@kernel
def _surroundings(light: np.ndarray, threshold: float, level: float, axis_ratio: float) -> tuple[float, ...]:
    middle, step = (len(light) - 1) / 2, 2 * WIDE_RADII / len(light)
    total, outside, brightest = LEAST_WEIGHT, 0.0, 0.0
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
    bend = abs(sum_xxy - sum_xx * sum_y / total) / (sum_xx + LEAST_WEIGHT)
    return (
        outside / total,
        brightest / level,
        math.hypot(sum_x, sum_y) / total,
        math.sqrt(sum_yy / total),
        bend,
    )


FAMILY = Family("shape", {name: meaning for name, (_, meaning) in QUANTITIES.items()}, _measure)
