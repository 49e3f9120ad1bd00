"""Colour against radius: red bulges, blue discs and their gradients. NaN for one band."""

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import STEPS, ring_mean
from galindex.features.scene import Scene

FEATURES = [
    *(f"redness_{step}" for step in range(1, 7)),
    *(f"gradient_{step}" for step in range(1, 5)),
    *(f"steep_gradient_{step}" for step in range(1, 5)),
    *(f"greenness_{step}" for step in range(1, 3)),
]


def _measure(scene: Scene) -> np.ndarray:
    """From each band's mean in a step, over the raised profile's. A grey galaxy in three bands gives zeros.

    - `redness_n`: red less blue in step n, from about -3 to 3.
    - `gradient_n`: redness in step n less that in step n + 2, positive where the galaxy grows bluer outwards.
    - `steep_gradient_n`: the same, against step n + 1.
    - `greenness_n`: green less the mean of red and blue, in step n + 1.
    """
    frame = scene.frame
    if len(frame.stamp.bands) == 1:
        return np.full(len(FEATURES), np.nan)
    blue, green, red = ring_mean(frame.sample(frame.stamp.bands)) @ STEPS / (frame.raised_profile @ STEPS)
    redness, greenness = red - blue, green - (red + blue) / 2
    return np.concatenate([redness, redness[:4] - redness[2:], redness[:4] - redness[1:5], greenness[1:3]])


FAMILY = Family("colour", FEATURES, _measure)
