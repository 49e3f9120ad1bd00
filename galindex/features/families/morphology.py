"""Concentration, asymmetry and smoothness (Conselice 2003), and Gini and M20 (Lotz, Primack and Madau 2004).

They have their literature meaning on linear flux only. On a JPEG or PNG they are proxies, taken on the
squared display values and within 1.15 radii of the galaxy.
"""

import numpy as np

from galindex.features.families import Family
from galindex.features.meaning import Meaning

MEANINGS = {
    "concentration": Meaning(
        "How much light is near the centre: 5 log10 of the ratio of the radii that hold 80% and 20% of it.",
        *("5 log10 of a ratio", 1, 5.5, "light that is spread out", "light that is concentrated"),
    ),
    "asymmetry": Meaning(
        "The share of the light that a half turn about the centre changes, less what the noise gives.",
        *("share", -0.2, 1, "a symmetric shape", "an asymmetric shape"),
    ),
    "smoothness": Meaning(
        "The share of the light outside the centre that is in small clumps, less what the noise gives.",
        *("share", -0.1, 0.5, "smooth light", "clumpy light"),
    ),
    "gini": Meaning(
        "How unequally the galaxy's pixels share its light: 0 if evenly, and 1 if one pixel has it all.",
        *("coefficient", 0.2, 0.8, "evenly shared light", "most light in a few pixels"),
    ),
    "m20": Meaning(
        "How far from the centre the brightest fifth of the light lies: its share of the second moment.",
        *("log10 of a share", -3, -0.4, "the brightest light at the centre", "bright light off the centre"),
    ),
}
FAMILY = Family("shape", MEANINGS, lambda scene: np.array(scene.morphology))
