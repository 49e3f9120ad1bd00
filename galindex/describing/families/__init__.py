"""The descriptor families. To add one, write a module that defines `FAMILY` and name it here.

An index records its families by name, so a released family's values must never change.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from galindex.describing.subject import Subject

FAMILY_MODULES = {
    "morphology": "morphology",
    "light-profile": "light_profile",
    "colour-profile": "colour_profile",
    "isophotes": "isophotes",
    "bars": "bars",
    "rings": "rings",
    "arms": "arms",
    "clumps": "clumps",
    "ridges": "ridges",
    "dust": "dust",
    "companions": "companions",
    "colour-moments": "colour_moments",
    "co-occurrence": "co_occurrence",
    "contour-moments": "contour_moments",
    "rgb-histogram": "rgb_histogram",
    "dominant-hsv": "dominant_hsv",
    "region-entropy": "region_entropy",
}


@dataclass(frozen=True)
class Family:
    """Features that are measured together. `measure` gives one value each, NaN where there is none."""

    aspect: Literal["colour", "texture", "shape"]
    features: Sequence[str]
    measure: Callable[["Subject"], np.ndarray]


@cache
def family(name: str) -> Family:
    return import_module(f"{__name__}.{FAMILY_MODULES[name]}").FAMILY


def feature_names(families: Sequence[str]) -> list[str]:
    """Full names such as `isophotes.axis_ratio`, in the order in which they are stored."""
    return [f"{name}.{feature}" for name in families for feature in family(name).features]


def family_columns(features: Sequence[str], families: Sequence[str]) -> np.ndarray:
    """Which of the stored features belong to `families`. A user's own vectors have none, and all count."""
    return np.array([feature.partition(".")[0] in families or "." not in feature for feature in features])
