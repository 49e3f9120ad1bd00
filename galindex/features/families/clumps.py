"""Clumpiness: how much fine, medium and coarse detail there is, and whether it is knots or holes."""

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import INSIDE, OUTSIDE, ZONE_NAMES, Zonal, zone_mean
from galindex.features.scene import Scene

ZONAL = Zonal(
    {
        "contrast_fine": ("core", "inner", "outer"),
        "contrast_medium": OUTSIDE,
        "contrast_coarse": ("middle", "outer"),
        "medium_to_fine": ZONE_NAMES,
        "coarse_to_medium": ZONE_NAMES,
        "sharpness_fine": INSIDE,
        "sharpness_coarse": OUTSIDE,
        "knots_fine": ("middle",),
        "knots_medium": OUTSIDE,
        "knots_coarse": ("middle", "outer"),
    }
)
CONTRAST_FLOOR = 1e-3


def _measure(scene: Scene) -> np.ndarray:
    """By zone and scale, from the detail d. A flat image gives zeros, and for `contrast` its floor's log.

    - `contrast`: the log mean of |d|. `medium_to_fine` and `coarse_to_medium` are its differences between
      scales.
    - `sharpness`, from -1 to 1: the correlation of fine with medium d (`fine`), or of medium with coarse
      (`coarse`). Noise lacks it.
    - `knots`: the mean of d |d| over that of d², from -1 for dark spots and lanes to 1 for bright knots.
    """
    detail, power = scene.frame.detail, scene.frame.detail_power
    size = np.abs(detail)
    contrast = np.log(zone_mean(size) + CONTRAST_FLOOR)
    sharpness = zone_mean(detail[:-1] * detail[1:]) / np.sqrt(power[:-1] * power[1:])
    return ZONAL([contrast, contrast[1:] - contrast[:-1], sharpness, zone_mean(detail * size) / power])


FAMILY = Family("texture", ZONAL.names, _measure)
