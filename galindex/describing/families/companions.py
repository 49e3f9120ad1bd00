"""Companions and foreground stars: the light that has no counterpart in the rest of the galaxy."""

import math

import numpy as np

from galindex.describing.families import Family
from galindex.describing.galaxy_frame import RADII, RING_AREAS, ring_mean
from galindex.describing.subject import Subject

_INNER_AND_OUTER = np.array([RING_AREAS * (RADII < 0.6), RING_AREAS * (RADII >= 0.6)])


def _measure(subject: Subject) -> np.ndarray:
    """The log of that light over the galaxy's, within and beyond 0.6 of its radius."""
    frame = subject.frame
    shares = _INNER_AND_OUTER @ ring_mean(frame.foreign) / (frame.raised_profile @ RING_AREAS)
    return np.array([math.log(share + 0.01) for share in shares])


FAMILY = Family("shape", ["overlapping", "nearby"], _measure)
