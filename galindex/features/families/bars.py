"""Bars: even Fourier terms that are strong, keep their phase along the radius, and then stop."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import BETWEEN, INSIDE, ZONE_NAMES, ZONES, Zonal, fourier
from galindex.features.scene import Scene
from galindex.parallel.compiled import kernel

ZONAL = Zonal({"m2": INSIDE, "m4": ZONE_NAMES, "straight_m2": BETWEEN, "oblique_m2": ZONE_NAMES[:2]})
FIRST_RING, LAST_RING = 3, 24


def _measure(scene: Scene) -> np.ndarray:
    """Log amplitudes, on ellipses that undo the inclination.

    `straight_m2` adds rings with their phases, so that arms cancel; `oblique_m2` is its part at 45 degrees to
    the major axis. `strength` is the largest such sum from the centre, `drop` the fall of m = 2 after its
    peak, `wander` the length of its path in the complex plane, and `narrowness` the m = 4 term in step.
    """
    frame = scene.frame
    power = ZONES.T @ np.square(np.abs(frame.waves[:, 2:5:2]))
    straight = frame.waves[:, 2] @ ZONES
    zonal = ZONAL([np.log(power.T + 2e-5), np.log(np.abs([straight, straight.imag]) + 0.005)])

    return np.concatenate([zonal, np.log(np.add(_along_the_radius(fourier(frame.log_light)), 0.01))])


@kernel
def _along_the_radius(waves: np.ndarray) -> tuple[float, float, float, float, float]:
    strength = peak = drop = wander = wander_m4 = narrowness = 0.0
    total = 0j
    for ring in range(FIRST_RING, LAST_RING):
        m2, m4 = waves[ring, 2], waves[ring, 4]
        total, size = total + m2, abs(m2)
        strength, peak = max(strength, abs(total) / math.sqrt(ring)), max(peak, size)
        drop = max(drop, peak - size)
        narrowness = max(narrowness, (m4 * (m2 * m2).conjugate()).real / (size + 1e-3) ** 2)
        if ring > FIRST_RING:
            wander += abs(m2 - waves[ring - 1, 2])
            wander_m4 += abs(m4 - waves[ring - 1, 4])
    return strength, drop, wander, wander_m4, narrowness


FAMILY = Family("shape", [*ZONAL.names, "strength", "drop", "wander", "wander_m4", "narrowness"], _measure)
