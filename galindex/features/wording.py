"""Quantities that are measured at several radii or scales: one template each, filled in for every feature.

A template is a `Meaning` whose text may hold these fields:

- `{at}`: "near 25% of the galaxy's radius". `{span}`: "from 25% to 40% of the galaxy's radius".
- `{part}`: the same place as a noun, such as "inner region".
- `{scale}`: in a `Zonal`, the scale that ends the quantity's name, such as "fine".
"""

from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from galindex.features.galaxy_frame import RADII, ZONE_NAMES, ZONES
from galindex.features.meaning import Meaning

INSIDE, OUTSIDE, BETWEEN = ZONE_NAMES[:3], ZONE_NAMES[1:], ZONE_NAMES[1:3]
INNERMOST, OUTERMOST = ZONE_NAMES[:2], ZONE_NAMES[2:]
SCALE_WORDS = {"fine": "fine", "medium": "medium-scale", "coarse": "coarse"}
_PARTS = ("centre", "core", "inner region", "middle region", "outer region", "outermost region")
_PART_ENDS = (0.07, 0.17, 0.37, 0.6, 0.8)  # in the galaxy's radius


def place(*radii: float) -> dict[str, str]:
    """The fields for one radius, or for the span between two. Zones are broad, so they round to 5%."""
    shares = " to ".join(f"{5 * round(20 * radius)}%" for radius in radii)
    return {
        "at": f"near {shares} of the galaxy's radius",
        "span": f"from {shares} of the galaxy's radius",
        "part": _PARTS[bisect(_PART_ENDS, sum(radii) / len(radii))],
    }


def numbered(name: str, template: Meaning, *radii: Iterable[float]) -> dict[str, Meaning]:
    """`name_1`, `name_2` and so on: at each of some radii, or from each of them to each of some others."""
    return {
        f"{name}_{number}": template.filled(**place(*where))
        for number, where in enumerate(zip(*radii, strict=True), 1)
    }


class Zonal:
    """Names quantities that are measured in every zone, and keeps the zones in which each one tells most."""

    def __init__(self, quantities: Mapping[str, tuple[Sequence[str], Meaning]]) -> None:
        places = dict(zip(ZONE_NAMES, map(place, RADII @ ZONES), strict=True))
        self.meanings = {
            f"{name}_{zone}": template.filled(**places[zone], scale=SCALE_WORDS.get(name.split("_")[-1], ""))
            for name, (zones, template) in quantities.items()
            for zone in zones
        }
        self._kept = np.flatnonzero([zone in kept for kept, _ in quantities.values() for zone in ZONE_NAMES])

    def __call__(self, values: Iterable[np.ndarray]) -> np.ndarray:
        """The kept values, from arrays that end in the zones, in the order of the quantities."""
        return np.concatenate(tuple(values), axis=None)[self._kept]
