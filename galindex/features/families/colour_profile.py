"""Colour against radius: red bulges, blue discs and their gradients. NaN for one band."""

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import RADII, STEPS, ring_mean
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.wording import numbered


def _measure(scene: Scene) -> np.ndarray:
    """From each band's mean in a step, over the raised profile's. A grey galaxy in three bands gives zeros.

    - `redness_n`: red less blue in step n.
    - `gradient_n`: redness in step n less that in step n + 2, positive where the galaxy grows bluer outwards.
    - `steep_gradient_n`: the same, against step n + 1.
    - `greenness_n`: green less the mean of red and blue, in step n + 1.
    """
    frame = scene.frame
    if len(frame.stamp.bands) == 1:
        return np.full(len(MEANINGS), np.nan)
    blue, green, red = ring_mean(frame.sample(frame.stamp.bands)) @ STEPS / (frame.raised_profile @ STEPS)
    redness, greenness = red - blue, green - (red + blue) / 2
    return np.concatenate([redness, redness[:4] - redness[2:], redness[:4] - redness[1:5], greenness[1:3]])


_REDNESS = Meaning(
    "The colour {at}: the red band less the blue, over the mean of the bands.",
    *("share of the brightness", -2, 2, "a blue {part}", "a red {part}"),
)
_GRADIENT = Meaning(
    "How much bluer the light grows {span}.",
    *("share of the brightness", -0.5, 0.6),
    *("light that grows no bluer outwards", "light that grows bluer outwards"),
)
_GREENNESS = Meaning(
    "The green band less the mean of red and blue {at}, over the mean of the bands.",
    *("share of the brightness", -0.5, 0.3),
    *("a weak green band in the {part}", "a strong green band in the {part}"),
)
_STEP_RADII = RADII @ STEPS
MEANINGS = {
    **numbered("redness", _REDNESS, _STEP_RADII),
    **numbered("gradient", _GRADIENT, _STEP_RADII[:4], _STEP_RADII[2:]),
    **numbered("steep_gradient", _GRADIENT, _STEP_RADII[:4], _STEP_RADII[1:5]),
    **numbered("greenness", _GREENNESS, _STEP_RADII[1:3]),
}
FAMILY = Family("colour", MEANINGS, _measure)
