"""The Sérsic profile that fits a galaxy's rings best, with or without a sky of its own."""

import math
from typing import NamedTuple

import numpy as np

from galindex.features.profiles import Profile
from galindex.parallel.compiled import kernel

LEAST_INDEX, GREATEST_INDEX, USUAL_INDEX = 0.25, 8.0, 1.3
ROUNDS, NUDGE, LONGEST_STEP, SETTLED = 20, 1e-4, 0.7, 3e-3


class Sersic(NamedTuple):
    """`level` is the light at `radius`, which holds half of the whole.

    `doubt` is the radius's relative error, and `misfit` the root mean square of the misses over their errors.
    """

    radius: float
    sersic_index: float
    level: float
    sky: float
    doubt: float
    misfit: float

    def light(self, radii: np.ndarray) -> np.ndarray:
        return self.level * np.exp(
            _steepness(self.sersic_index) * (1 - (radii / self.radius) ** (1 / self.sersic_index))
        )


def fit_sersic(
    profile: Profile, errors: np.ndarray, radius: float, spread: float, *, has_sky: bool
) -> Sersic:
    """`errors` are those of the rings' light, and `radius` is a first guess.

    Where the data leave it open, the log of the index stays within about `spread` of a usual one's.
    """
    weights = 1 / errors
    return Sersic(
        *_fit(
            np.log(np.maximum(profile.radius, 0.1)),
            profile.light,
            weights,
            math.log(radius),
            (spread, has_sky),
        )
    )


@kernel
def _steepness(index: float) -> float:
    """Ciotti and Bertin 1999."""
    return 2 * index - 1 / 3 + 4 / (405 * index) + 46 / (25515 * index**2)


@kernel
def _misses(
    logs: np.ndarray,
    light: np.ndarray,
    weights: np.ndarray,
    size: float,
    shape: float,
    rules: tuple[float, bool],
    out: np.ndarray,
) -> tuple[float, float, float]:
    """Fill `out` with the weighted misses of the best level and sky; return their squared sum, and those."""
    index_spread, has_sky = rules
    power, steepness = math.exp(-shape), _steepness(math.exp(shape))
    count = ones = squares = data = both = 0.0
    for ring in range(len(logs)):
        out[ring] = model = math.exp(steepness * (1 - math.exp((logs[ring] - size) * power)))
        weight = weights[ring] ** 2
        count, ones, squares = count + weight, ones + weight * model, squares + weight * model * model
        data, both = data + weight * light[ring], both + weight * model * light[ring]
    spread = count * squares - ones * ones
    sky = (squares * data - ones * both) / spread if has_sky and spread > 1e-9 * count * squares else 0.0
    level = max(both - sky * ones, 0.0) / squares if squares > 0 else 0.0
    out[-1] = (shape - math.log(USUAL_INDEX)) / index_spread
    total = out[-1] ** 2
    for ring in range(len(logs)):
        out[ring] = (level * out[ring] + sky - light[ring]) * weights[ring]
        total += out[ring] ** 2
    return total, level, sky


@kernel
def _fit(
    logs: np.ndarray, light: np.ndarray, weights: np.ndarray, size: float, rules: tuple[float, bool]
) -> tuple[float, ...]:
    """Gauss-Newton steps in the logs of the radius and index, each halved until it gains."""
    misses, shape, start = np.empty((3, len(logs) + 1)), math.log(USUAL_INDEX), size
    best, level, sky = _misses(logs, light, weights, size, shape, rules, misses[0])
    for _ in range(ROUNDS):
        _misses(logs, light, weights, size + NUDGE, shape, rules, misses[1])
        _misses(logs, light, weights, size, shape + NUDGE, rules, misses[2])
        aa = bb = 1e-6
        ab = a = b = 0.0
        for ring in range(misses.shape[1]):
            miss = misses[0, ring]
            by_size, by_shape = (misses[1, ring] - miss) / NUDGE, (misses[2, ring] - miss) / NUDGE
            aa, ab, bb = aa + by_size**2, ab + by_size * by_shape, bb + by_shape**2
            a, b = a + by_size * miss, b + by_shape * miss
        turn = shape + (ab * a - aa * b) / (aa * bb - ab * ab)
        turn = min(max(turn, math.log(LEAST_INDEX)), math.log(GREATEST_INDEX)) - shape
        grow = min(max(size - (a + ab * turn) / aa, start - 2), start + 2) - size
        length = max(abs(turn), abs(grow))
        share = min(1.0, LONGEST_STEP / length)
        while share * length > SETTLED:
            tried = _misses(logs, light, weights, size + share * grow, shape + share * turn, rules, misses[0])
            if tried[0] < best:
                break
            share /= 2
        else:
            break
        (best, level, sky), size, shape = tried, size + share * grow, shape + share * turn
    return (
        math.exp(size),
        math.exp(shape),
        level,
        sky,
        math.sqrt(bb / (aa * bb - ab * ab)),
        math.sqrt(best / len(logs)),
    )
