"""Co-occurrence entropy in each of 3 × 3 regions: Seo, section 2.3.3 and eq. 2."""

import numpy as np

from galindex.features.families import Family
from galindex.features.scene import Scene
from galindex.papers.families.co_occurrence import GREY_LEVELS, co_occurrence_matrices, entropy_bits
from galindex.papers.families.dominant_hsv import REGIONS, regions


def region_entropy(grey: np.ndarray) -> np.ndarray:
    """For each region, the mean over four angles of the entropy in bits, from 0 for a flat one to 10.

    The matrices are symmetric, at distance 1 and 32 grey levels. They are divided by the number of pairs,
    where the paper says pixels, so that each sums to one.
    """
    parts = regions(grey // (256 // GREY_LEVELS))
    return np.array([entropy_bits(co_occurrence_matrices(part, GREY_LEVELS)).mean() for part in parts])


def _measure(scene: Scene) -> np.ndarray:
    return region_entropy(scene.grey)


FAMILY = Family("texture", REGIONS, _measure)
