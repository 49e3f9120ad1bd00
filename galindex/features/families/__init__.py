"""The descriptor families. To add one, write a module that defines `FAMILY` and name it here.

An index records its families by name, so a released family's values must never change.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal

import numpy as np

from galindex.features.meaning import Meaning
from galindex.features.traits import FAMILIES

if TYPE_CHECKING:
    from galindex.features.scene import Scene

_OWN = (*FAMILIES, "traits")
_OF_PAPERS = (
    "colour-moments",
    "co-occurrence",
    "contour-moments",
    "rgb-histogram",
    "dominant-hsv",
    "region-entropy",
)
FAMILY_MODULES = {
    name: f"{package}.{name.replace('-', '_')}"
    for package, names in ((__name__, _OWN), ("galindex.papers.families", _OF_PAPERS))
    for name in names
}


@dataclass(frozen=True)
class Family:
    """Features that are measured together. `measure` gives one value each, NaN where there is none.

    The papers' families give only names for their `features`.
    """

    aspect: Literal["colour", "texture", "shape", "learned"]
    features: Mapping[str, Meaning | None] | Sequence[str]
    measure: Callable[["Scene"], np.ndarray]


@cache
def family(name: str) -> Family:
    return import_module(FAMILY_MODULES[name]).FAMILY


def feature_names(families: Sequence[str]) -> list[str]:
    """Full names such as `isophotes.axis_ratio`, in the order in which they are stored."""
    return [f"{name}.{feature}" for name in families for feature in family(name).features]


def meaning_of(feature: str) -> Meaning | None:
    """By full name. None for a paper's feature, a likeness, or a dimension of the user's own vectors."""
    name, _, quantity = feature.partition(".")
    features = family(name).features if name in _OWN else ()
    return features.get(quantity) if isinstance(features, Mapping) else None


def family_columns(features: Sequence[str], families: Sequence[str]) -> np.ndarray:
    """Which of the stored features belong to `families`. A user's own vectors have none, and all count."""
    return np.array([feature.partition(".")[0] in families or "." not in feature for feature in features])
