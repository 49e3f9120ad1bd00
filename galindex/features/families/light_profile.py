"""How the light falls off from the centre: bulge, disc and envelope."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import STEPS, zone_weights
from galindex.features.scene import Scene

FINE_STEPS = zone_weights(10, 0, 30)[:, 1:8]


def _measure(scene: Scene) -> np.ndarray:
    """Natural logarithms, at steps numbered outwards.

    `level` is the light over the body's mean and `slope` its change from one step to the next. `brightness`
    is in display values, so on linear flux, which is stretched to the galaxy's peak, it is relative too.
    `contrast_to_noise` is the body's mean over the noise, and `bulge_steepness` the fall between inner rings.
    """
    frame = scene.frame
    levels = np.log(frame.raised_profile @ FINE_STEPS / frame.level)
    brightness = np.log(np.maximum(frame.profile @ STEPS, 0) + 2)
    overall = [math.log(value) for value in (frame.peak, frame.level, frame.level / frame.ellipse.noise)]
    nucleus = np.log(frame.raised_profile[[4, 6, 8]] / frame.raised_profile[[6, 8, 12]])
    return np.concatenate([levels[:5], levels[1:] - levels[:-1], brightness[[0, 1, 4, 5]], overall, nucleus])


FAMILY = Family(
    "shape",
    [
        *(f"level_{step}" for step in range(1, 6)),
        *(f"slope_{step}" for step in range(1, 7)),
        *(f"brightness_{where}" for where in ("centre", "bulge", "outer", "edge", "peak", "body")),
        "contrast_to_noise",
        *(f"bulge_steepness_{step}" for step in range(1, 4)),
    ],
    _measure,
)
