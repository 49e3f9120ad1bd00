"""Clumpiness: how much fine, medium and coarse detail there is, and whether it is knots or holes."""

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import ZONE_NAMES, zone_mean
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.wording import INSIDE, OUTERMOST, OUTSIDE, Zonal

_CONTRAST = Meaning(
    "The contrast of {scale} detail {at}, whether from clumps, arms, dust or noise.",
    *("ln of a contrast", -7, -2),
    *("little {scale} detail in the {part}", "strong {scale} detail in the {part}"),
)
_BROADNESS = Meaning(
    "How much the contrast rises from {scale} detail to detail about twice as broad, {at}.",
    *("ln of a ratio", -0.8, 1.3),
    *("relatively small features in the {part}", "relatively broad features in the {part}"),
)
_SHARPNESS = Meaning(
    "How well {scale} detail coincides with medium-scale detail {at}: high for real structure, and lower "
    "for noise.",
    *("correlation", -1, 1, "ill-defined detail in the {part}", "well-defined detail in the {part}"),
)
_KNOTS = Meaning(
    "Whether the {scale} detail {at} is bright spots (positive) or dark spots and lanes (negative).",
    *("signed share", -1, 1, "dark spots or lanes in the {part}", "bright spots in the {part}"),
)
ZONAL = Zonal(
    {
        "contrast_fine": (("core", "inner", "outer"), _CONTRAST),
        "contrast_medium": (OUTSIDE, _CONTRAST),
        "contrast_coarse": (OUTERMOST, _CONTRAST),
        "medium_to_fine": (ZONE_NAMES, _BROADNESS),
        "coarse_to_medium": (ZONE_NAMES, _BROADNESS),
        "sharpness_fine": (INSIDE, _SHARPNESS),
        "sharpness_coarse": (OUTSIDE, _SHARPNESS),
        "knots_fine": (("middle",), _KNOTS),
        "knots_medium": (OUTSIDE, _KNOTS),
        "knots_coarse": (OUTERMOST, _KNOTS),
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


FAMILY = Family("texture", ZONAL.meanings, _measure)
