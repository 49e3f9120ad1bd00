"""Bars: even Fourier terms that are strong, keep their phase along the radius, and then stop."""

import numpy as np

from galindex.describing.families import Family
from galindex.describing.galaxy_frame import BETWEEN, INSIDE, ZONE_NAMES, ZONES, Zonal, fourier
from galindex.describing.subject import Subject

ZONAL = Zonal({"m2": INSIDE, "m4": ZONE_NAMES, "straight_m2": BETWEEN, "oblique_m2": ZONE_NAMES[:2]})
DISC = slice(3, 24)
_ROOTS = np.sqrt(np.arange(DISC.start, DISC.stop))


def _measure(subject: Subject) -> np.ndarray:
    """Log amplitudes, on ellipses that undo the inclination.

    `straight_m2` adds rings with their phases, so that arms cancel; `oblique_m2` is its part at 45 degrees to
    the major axis. `strength` is the largest such sum from the centre, `drop` the fall of m = 2 after its
    peak, `wander` the length of its path in the complex plane, and `narrowness` the m = 4 term in step with it.
    """
    frame = subject.frame
    power = ZONES.T @ np.square(np.abs(frame.waves[:, 2:5:2]))
    straight = frame.waves[:, 2] @ ZONES
    zonal = ZONAL([np.log(power.T + 2e-5), np.log(np.abs([straight, straight.imag]) + 0.005)])

    m2, m4 = fourier(frame.log_light[DISC])[:, 2:5:2].T
    size = np.abs(m2)
    whole = [
        (np.abs(np.cumsum(m2)) / _ROOTS).max(),
        (np.maximum.accumulate(size) - size).max(),
        np.abs(m2[1:] - m2[:-1]).sum(),
        np.abs(m4[1:] - m4[:-1]).sum(),
        max((m4 * (m2.conj() / (size + 1e-3)) ** 2).real.max(), 0),
    ]
    return np.concatenate([zonal, np.log(np.add(whole, 0.01))])


FAMILY = Family("shape", [*ZONAL.names, "strength", "drop", "wander", "wander_m4", "narrowness"], _measure)
