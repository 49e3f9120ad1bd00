"""Rings and lenses: bumps, gaps and shelves in the light that run all the way round."""

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import RINGS, STEPS, ring_mean
from galindex.features.locating import blur_matrix
from galindex.features.scene import Scene

_BUMPS = blur_matrix(RINGS, 0.8) - blur_matrix(RINGS, 3.0)


def _measure(scene: Scene) -> np.ndarray:
    """Contrasts in log light.

    `inner` and `outer` are the highest bumps of the profile and `gap` its deepest dip. `shelf` and `cliff`
    are its flattest and steepest slopes. `closed` needs a bump on both sides of the galaxy at once, so it
    finds oval rings and ignores single arms. `cusp` is the curvature near the centre at three scales.
    """
    frame = scene.frame
    bumps = _BUMPS @ frame.log_light
    by_ring, profile = ring_mean(bumps), ring_mean(frame.log_light)
    slopes = profile[6:21] - profile[5:20]
    both_sides = np.minimum(bumps[6:24, :32], bumps[6:24, 32:])
    whole = [
        by_ring[6:16].max(),
        by_ring[12:25].max(),
        by_ring[4:20].min(),
        slopes.max(),
        slopes.min(),
        both_sides.max(axis=0).sum() / 32,
    ]
    curvature = ring_mean(frame.band_passes) @ STEPS
    return np.concatenate([whole, curvature[(0, 1, 2), (2, 1, 0)]])


FAMILY = Family(
    "shape",
    ["inner", "outer", "gap", "shelf", "cliff", "closed", "cusp_fine", "cusp_medium", "cusp_coarse"],
    _measure,
)
