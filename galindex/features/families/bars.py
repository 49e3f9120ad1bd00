"""Bars: even Fourier terms that are strong, keep their phase along the radius, and then stop."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import BETWEEN, INSIDE, ZONE_NAMES, ZONES, Zonal, fourier
from galindex.features.scene import Scene
from galindex.parallel.compiled import kernel

ZONAL = Zonal({"m2": INSIDE, "m4": ZONE_NAMES, "straight_m2": BETWEEN, "oblique_m2": ZONE_NAMES[:2]})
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


FAMILY = Family("shape", [*ZONAL.names, "strength", "drop", "wander", "wander_m4", "narrowness"], _measure)
