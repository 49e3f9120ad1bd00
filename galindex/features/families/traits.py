"""What the trained model makes of an image. docs/traits.md has the events, the method and the figures.

These are its raw outputs, which a star or a photograph has too. The `trait_*` columns withhold those.
"""

from typing import TYPE_CHECKING

import numpy as np

from galindex.catalogues.own_columns import EVENTS
from galindex.features.families import Family
from galindex.features.meaning import Meaning
from galindex.features.traits import KINDS, LIKENESS, STAGES

if TYPE_CHECKING:
    from galindex.features.scene import Scene


def _chance(event: str, less: str, more: str) -> Meaning:
    return Meaning(f"The probability that {event}.", "probability", 0, 1, less, more)


_WORDS = {
    "smooth": ("features or a disc", "a smooth look"),
    "edge_on": ("no edge-on disc", "an edge-on disc"),
    "spiral": ("no spiral arms", "spiral arms"),
    "bar": ("no bar", "a bar"),
    "ring": ("no ring", "a ring"),
    "dust": ("little dust", "much dust"),
    "merger": ("no sign of a merger", "the look of a merger"),
    "irregular": ("a regular shape", "an irregular shape"),
}
MEANINGS: dict[str, Meaning | None] = {
    "t_type": Meaning("The expected de Vaucouleurs stage.", "stage", -6, 10, "an early type", "a late type"),
    "elliptical": _chance("T is below -3", "a later type than elliptical", "an elliptical's look"),
    "lenticular": _chance("T is from -3 to -1", "another type than lenticular", "a lenticular's look"),
    **{name: _chance(event, *_WORDS[name]) for name, event in EVENTS.items()},
    "inclined": _chance(
        "the experts would give their top grade of inclination", "a lower inclination", "a disc seen side-on"
    ),
    "perturbed": _chance(
        "the experts would see at least a medium perturbation", "a calm shape", "a disturbed shape"
    ),
    "voted_ring": _chance("over 30% of the volunteers would name a ring", "no ring", "a ring"),
    "round": _chance(
        "the volunteers would agree that it is smooth and round", "no round outline", "a round outline"
    ),
    "cigar": _chance(
        "they would agree that it is smooth and cigar-shaped", "no cigar's shape", "a cigar's shape"
    ),
    **{
        kind: _chance(f"it is {words}", f"no look of {words}", f"the look of {words}")
        for kind, words in KINDS.items()
    },
    **dict.fromkeys(LIKENESS),
}


def _measure(scene: "Scene") -> np.ndarray:
    from galindex.features.traits.inputs import inputs_of
    from galindex.features.traits.network import shipped

    network, inputs = shipped(), inputs_of(scene)
    hidden = network.hidden(inputs)
    chances = (1 + np.tanh(network.linear("answers", hidden) / 2)) / 2
    reached, events = chances[: len(STAGES)], chances[len(STAGES) :]
    lenticular, spiral = (reached[STAGES.index(stage)] for stage in (-3, 0))
    odds = np.exp((scores := network.kind_scores(hidden, inputs.imaging)) - scores.max())
    if scene.cutout.setting.is_radio:
        odds = np.array([kind == "radio" for kind in KINDS], np.float32)
    types = (STAGES[0] - 1 + reached.sum(), 1 - lenticular, max(lenticular - spiral, 0))
    return np.concatenate([types, events, odds / odds.sum(), network.linear("likeness", hidden)])


FAMILY = Family("learned", MEANINGS, _measure)
