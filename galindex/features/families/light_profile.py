"""How the light falls off from the centre: bulge, disc and envelope."""

import math

import numpy as np

from galindex.features.families import Family
from galindex.features.galaxy_frame import RADII, STEPS, zone_weights
from galindex.features.meaning import Meaning
from galindex.features.scene import Scene
from galindex.features.wording import numbered, place

FINE_STEPS = zone_weights(10, 0, 30)[:, 1:8]
BRIGHTNESS_FLOOR, BRIGHTNESS_STEPS = 2, {"centre": 0, "bulge": 1, "outer": 4, "edge": 5}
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
        [levels[:5], levels[1:] - levels[:-1], brightness[[*BRIGHTNESS_STEPS.values()]], overall, nucleus]
    )


_LEVEL = Meaning(
    "The surface brightness {at}, over the galaxy's mean.",
    *("ln of a ratio", -0.5, 1.5, "a relatively faint {part}", "a relatively bright {part}"),
)
_SLOPE = Meaning(
    "The change in surface brightness {span}, negative where the light fades outwards.",
    *("ln of a ratio", -0.5, 0.2),
    *("light that fades fast in the {part}", "light that fades slowly in the {part}"),
)
_BRIGHTNESS = Meaning(
    "The displayed brightness above the sky {at}.",
    *("ln of a display value", 2, 5.6, "a faint {part}", "a bright {part}"),
)
_STEEPNESS = Meaning(
    "How steeply the central light falls {span}.",
    *("ln of a ratio", -0.2, 0.5, "a flat central profile", "a steep central profile"),
)
_FINE_RADII, _BULGE_RADII = RADII @ FINE_STEPS, RADII[BULGE_RINGS]
MEANINGS = {
    **numbered("level", _LEVEL, _FINE_RADII[:5]),
    **numbered("slope", _SLOPE, _FINE_RADII[:-1], _FINE_RADII[1:]),
    **{
        f"brightness_{where}": _BRIGHTNESS.filled(**place(RADII @ STEPS[:, step]))
        for where, step in BRIGHTNESS_STEPS.items()
    },
    "brightness_peak": Meaning(
        "The highest displayed brightness above the sky, after averaging around each ellipse.",
        *("ln of a display value", 3, 5.7, "a faint peak", "a bright peak"),
    ),
    "brightness_body": Meaning(
        "The mean displayed brightness above the sky within 70% of the galaxy's radius.",
        *("ln of a display value", 2.5, 5.5, "a faint body", "a bright body"),
    ),
    "contrast_to_noise": Meaning(
        "The galaxy's mean displayed brightness over the noise of the sky.",
        *("ln of a ratio", 1, 6.5, "a noisy image", "an image with little noise"),
    ),
    **numbered("bulge_steepness", _STEEPNESS, _BULGE_RADII[:-1], _BULGE_RADII[1:]),
}
FAMILY = Family("shape", MEANINGS, _measure)
