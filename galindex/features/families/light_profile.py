"""How the light falls off from the centre: bulge, disc and envelope."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import STEPS, zone_weights
from galindex.features.scene import Scene

FINE_STEPS = zone_weights(10, 0, 30)[:, 1:8]
BRIGHTNESS_FLOOR, BRIGHTNESS_STEPS = 2, [0, 1, 4, 5]
BULGE_RINGS = [4, 6, 8, 12]


def _measure(scene: Scene) -> np.ndarray:
    """Logs. The profile is taken in the second to eighth of ten zones, here numbered from 1.

    - `level_n`: the raised profile in zone n, over the level. `slope_n`: its change from there to the next.
    - `brightness_centre`, `_bulge`, `_outer`, `_edge`: max(profile, 0) + 2 in steps 1, 2, 5 and 6.
      `brightness_peak`, `_body`: the peak and the level. All are display values, so on linear flux, which is
      stretched to the galaxy's peak, they are relative.
    - `contrast_to_noise`: the level over the noise.
    - `bulge_steepness_n`: the raised profile's ratio between rings 4 and 6, 6 and 8, and 8 and 12.
    """
    frame = scene.frame
    levels = np.log(frame.raised_profile @ FINE_STEPS / frame.level)
    brightness = np.log(np.maximum(frame.profile @ STEPS, 0) + BRIGHTNESS_FLOOR)
    overall = [math.log(value) for value in (frame.peak, frame.level, frame.level / frame.ellipse.noise)]
    nucleus = np.log(frame.raised_profile[BULGE_RINGS[:-1]] / frame.raised_profile[BULGE_RINGS[1:]])
    return np.concatenate(
        [levels[:5], levels[1:] - levels[:-1], brightness[BRIGHTNESS_STEPS], overall, nucleus]
    )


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
