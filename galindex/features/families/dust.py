"""Dust lanes and star-forming knots: patches of colour, and how they go with the light. NaN for one band."""

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import ring_mean, zone_mean
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.stamp import blur
from galindex.features.wording import BETWEEN, INNERMOST, INSIDE, OUTSIDE, Zonal

_PATCHINESS = Meaning(
    "How much the red-to-blue colour varies in small patches {at}.",
    *("ln of a variance", -12, -3, "even colour in the {part}", "patchy colour in the {part}"),
)
_BROAD = Meaning(
    "How much the red-to-blue colour varies with azimuth {at}, in patches of any size.",
    *("ln of a variance", -12, -1.5, "one colour all round the {part}", "uneven colour around the {part}"),
)
_GREEN = Meaning(
    "How much the green band's share of the light varies with azimuth {at}.",
    *("ln of a variance", -12, -3, "an even green band in the {part}", "a patchy green band in the {part}"),
)
_DARK_AND_RED = Meaning(
    "The strength of patches that are both dark and red {at}, as dust makes them.",
    *("ln of a product of contrasts", -12, -6),
    *("few dark, red patches in the {part}", "dark, red patches in the {part}"),
)
_BRIGHT_AND_BLUE = Meaning(
    "The strength of patches that are both bright and blue {at}, as young stars make them.",
    *("ln of a product of contrasts", -12, -6),
    *("few bright, blue patches in the {part}", "bright, blue patches in the {part}"),
)
_RED_WITH_LIGHT = Meaning(
    "How consistently brighter patches are redder {at}; negative for dust and young stars.",
    *("correlation", -1, 1),
    *("bluer colour where the {part} is brighter", "redder colour where the {part} is brighter"),
)
_SLOPE = Meaning(
    "How much redder a patch is for a given rise in brightness {at}; negative for dust and young stars.",
    *("colour per ln of brightness", -2.5, 2),
    *("bright patches that are bluer in the {part}", "bright patches that are redder in the {part}"),
)
ZONAL = Zonal(
    {
        "patchiness": (INNERMOST, _PATCHINESS),
        "broad_patchiness": (INSIDE, _BROAD),
        "green_patchiness": (("outer",), _GREEN),
        "dark_and_red": (INSIDE, _DARK_AND_RED),
        "bright_and_blue": (BETWEEN, _BRIGHT_AND_BLUE),
        "red_with_light": (OUTSIDE, _RED_WITH_LIGHT),
        "reddening_slope": (OUTSIDE, _SLOPE),
    }
)
SLIGHT_BLUR, WIDER_BLUR = 0.85, 2.4  # sigmas in stamp pixels
COLOUR_FLOOR, SLOPE_FLOOR = 1e-5, 1e-4


def _measure(scene: Scene) -> np.ndarray:
    """By zone. A grey galaxy in three bands gives the log of the floor, or zero for the last two.

    Redness is (red - blue) over max(light, 0) + 2 floor, slightly blurred, and a patch is redness less a
    wider blur of it. Greenness is the same with green less the light. Each has its ring's mean taken out.

    - `patchiness`, `broad_patchiness`, `green_patchiness`: the log variance of patches, redness and
      greenness.
    - `dark_and_red`, `bright_and_blue`: the log mean of |medium detail × patch| where the light is dark and
      red, as dust makes it, or bright and blue, as young stars do.
    - `red_with_light`, from -1 to 1: the correlation of patches with coarse detail. `reddening_slope`: their
      slope on it.
    """
    frame = scene.frame
    if len(frame.stamp.bands) == 1:
        return np.full(len(ZONAL.meanings), np.nan)
    blue, green, red = frame.stamp.bands
    maps = np.empty_like(frame.stamp.bands)
    blur((red - blue) / frame.raised, SLIGHT_BLUR, maps[1])
    np.subtract(maps[1], blur(maps[1], WIDER_BLUR), out=maps[0])
    blur((green - frame.stamp.light) / frame.raised, SLIGHT_BLUR, maps[2])
    colours = frame.sample(maps)
    colours -= ring_mean(colours)[..., None]
    variance, patches = zone_mean(colours * colours) + COLOUR_FLOOR, colours[0]
    opposed = np.maximum(-frame.detail[1] * patches, 0)
    dusty = zone_mean(opposed * (patches > 0))
    together = zone_mean(frame.detail[2] * patches)
    return ZONAL(
        [
            np.log(variance),
            np.log(np.array([dusty, np.maximum(zone_mean(opposed) - dusty, 0)]) + COLOUR_FLOOR),
            together / np.sqrt(variance[0] * frame.detail_power[2]),
            together / (frame.detail_power[2] + SLOPE_FLOOR),
        ]
    )


FAMILY = Family("colour", ZONAL.meanings, _measure)
