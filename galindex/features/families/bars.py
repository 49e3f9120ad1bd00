"""Bars: even Fourier terms that are strong, keep their phase along the radius, and then stop."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import ZONE_NAMES, ZONES, fourier
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.wording import BETWEEN, INNERMOST, INSIDE, Zonal
from galindex.parallel.compiled import kernel

_M2 = Meaning(
    "The power of the two-fold (m = 2) pattern of a bar or two arms {at}, with the inclination undone.",
    *("ln of a relative power", -11, -3),
    *("little two-fold pattern in the {part}", "a strong two-fold pattern in the {part}"),
)
_M4 = Meaning(
    "The power of the four-fold (m = 4) pattern of a narrow bar or arms {at}, with the inclination undone.",
    *("ln of a relative power", -11, -3),
    *("little four-fold pattern in the {part}", "a strong four-fold pattern in the {part}"),
)
_STRAIGHT = Meaning(
    "The strength of the two-fold pattern that keeps its direction {at}, as a bar does; winding arms partly "
    "cancel.",
    *("ln of a relative amplitude", -5.3, -1.5),
    *("nothing like a bar in the {part}", "a bar or strong arms in the {part}"),
)
_OBLIQUE = Meaning(
    "The strength of the straight two-fold pattern at 45 degrees to the major axis {at}.",
    *("ln of a relative amplitude", -5.3, -2),
    *("no slanting bar in the {part}", "a slanting bar or arms in the {part}"),
)
ZONAL = Zonal(
    {
        "m2": (INSIDE, _M2),
        "m4": (ZONE_NAMES, _M4),
        "straight_m2": (BETWEEN, _STRAIGHT),
        "oblique_m2": (INNERMOST, _OBLIQUE),
    }
)
FIRST_RING, LAST_RING = 3, 24
POWER_FLOOR, STRAIGHT_FLOOR, PATH_FLOOR, LEAST_WAVE = 2e-5, 0.005, 0.01, 1e-3


def _measure(scene: Scene) -> np.ndarray:
    """Logs of amplitudes, on ellipses that undo the inclination. A flat image gives each floor's log.

    By zone: `m2` and `m4` are the mean of |wave|². `straight_m2` is |mean of wave 2|, in which arms cancel,
    and `oblique_m2` the size of its imaginary part, which lies at 45 degrees to the major axis.

    The rest follow waves w2 and w4 of log light through rings 3 to 23:

    - `strength`: the greatest |sum of w2 up to ring i| / √i.
    - `drop`: the greatest fall of |w2| below its highest value so far.
    - `wander`, `wander_m4`: the lengths of the paths of w2 and w4 in the complex plane.
    - `narrowness`: the greatest real part of w4 conj(w2²) / |w2|², which is w4 in step with w2.
    """
    frame = scene.frame
    power = ZONES.T @ np.square(np.abs(frame.waves[:, 2:5:2]))
    straight = frame.waves[:, 2] @ ZONES
    zonal = ZONAL([np.log(power.T + POWER_FLOOR), np.log(np.abs([straight, straight.imag]) + STRAIGHT_FLOOR)])

    return np.concatenate([zonal, np.log(np.add(_along_the_radius(fourier(frame.log_light)), PATH_FLOOR))])


@kernel
def _along_the_radius(waves: np.ndarray) -> tuple[float, float, float, float, float]:
    strength = peak = drop = wander = wander_m4 = narrowness = 0.0
    total = 0j
    for ring in range(FIRST_RING, LAST_RING):
        m2, m4 = waves[ring, 2], waves[ring, 4]
        total, size = total + m2, abs(m2)
        strength, peak = max(strength, abs(total) / math.sqrt(ring)), max(peak, size)
        drop = max(drop, peak - size)
        narrowness = max(narrowness, (m4 * (m2 * m2).conjugate()).real / (size + LEAST_WAVE) ** 2)
        if ring > FIRST_RING:
            wander += abs(m2 - waves[ring - 1, 2])
            wander_m4 += abs(m4 - waves[ring - 1, 4])
    return strength, drop, wander, wander_m4, narrowness


MEANINGS = {
    **ZONAL.meanings,
    "strength": Meaning(
        "The strength of the two-fold pattern that keeps one direction from the centre outwards.",
        *("ln of a relative amplitude", -4.7, 0, "little or no bar", "a strong bar"),
    ),
    "drop": Meaning(
        "How far the two-fold pattern weakens outside its peak, as it does where a bar ends.",
        *("ln of a relative amplitude", -4.7, -1),
        *("no sign of a bar's end", "a bar-like shape that ends inside the disc"),
    ),
    "wander": Meaning(
        "How much the two-fold pattern changes in strength and direction out to 70% of the galaxy's radius.",
        *("ln of a relative amplitude", -4.7, 0),
        *("much the same shape at every radius", "a shape that changes with radius"),
    ),
    "wander_m4": Meaning(
        "How much the four-fold pattern changes in strength and direction out to 70% of the galaxy's radius.",
        *("ln of a relative amplitude", -4.7, 0),
        *("little change in the four-fold pattern", "a four-fold pattern that changes with radius"),
    ),
    "narrowness": Meaning(
        "The greatest four-fold pattern that lines up with the two-fold one, as it does in a narrow bar.",
        *("ln of a relative amplitude", -4.7, -2, "no narrow bar", "a narrow bar or narrow arms"),
    ),
}
FAMILY = Family("shape", MEANINGS, _measure)
