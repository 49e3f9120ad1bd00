"""How much the trained model's outputs count in the searched vector, beside the descriptors."""

from collections.abc import Iterable, Sequence

import numpy as np

from galindex.features.traits import LIKENESS
from galindex.model.scaling import Scaling, fit_scaling, informative

PREFIX = "traits."
LEAST_GALAXY_SHARE = 0.7
# Beside the likeness, whose spread over the training galaxies totals 1.
DESCRIPTOR_WEIGHT = 0.3
# What a change from 0 to 1 counts for, or one of a stage. A rare trait needs more, to gather its like.
TRAIT_WEIGHTS = {
    "t_type": 0.04,
    "merger": 2.4,
    "voted_ring": 1.0,
    "galaxy": 1.0,
    **dict.fromkeys(LIKENESS, 1.0),
}
OTHER_WEIGHT = 0.5
# These spreads are fixed. In a collection with no mergers, its own would blow that trait's noise up.
SPREADS = {"t_type": 4.0, **dict.fromkeys(LIKENESS, 1.0)}
OTHER_SPREAD = 0.3
LABEL_GAINS = {"traits.merger": 0.3}


def fit_weighing(
    features: np.ndarray, usable: np.ndarray, names: Sequence[str], method: str
) -> tuple[Scaling, np.ndarray]:
    """The scaling, and the features to use. Of radio maps or photographs, the model's outputs say nothing."""
    scaling = fit_scaling(features, method)
    is_trait = np.array([name.startswith(PREFIX) for name in names], dtype=bool)
    if method == "none" or not is_trait.any() or not usable[is_trait].any():
        return scaling, usable
    descriptors = usable & ~is_trait
    if np.mean(features[:, names.index(PREFIX + "galaxy")] >= 0.5) < LEAST_GALAXY_SHARE:
        return scaling, descriptors if descriptors.any() else usable
    traits = [name.removeprefix(PREFIX) for name in names if name.startswith(PREFIX)]
    spread, weights = (
        scaling.spread.copy(),
        np.full(len(names), DESCRIPTOR_WEIGHT / max(1, descriptors.sum()) ** 0.5),
    )
    spread[is_trait] = [SPREADS.get(name, OTHER_SPREAD) for name in traits]
    weights[is_trait] = spread[is_trait] * [TRAIT_WEIGHTS.get(name, OTHER_WEIGHT) for name in traits]
    return Scaling(scaling.centre, spread, scaling.limit, weights), usable


def is_named_trait(feature: str) -> bool:
    return feature.startswith(PREFIX) and feature.removeprefix(PREFIX) not in LIKENESS


def gains_for_labels(names: Iterable[str]) -> np.ndarray:
    """The weights are for likeness. Labels may rest on what those play down, and seldom rest on mergers."""
    return np.array(
        [LABEL_GAINS.get(name, 1.0) if name.startswith(PREFIX) else 1 / DESCRIPTOR_WEIGHT for name in names]
    )


def learning_scaling(features: np.ndarray, names: Sequence[str], *, for_labels: bool = True) -> Scaling:
    """For all features, in float32, with a weight of 0 for the useless. Own vectors keep their geometry."""
    usable = informative(features)
    if "." in names[0]:
        scaling, usable = fit_weighing(features, usable, names, "robust")
    else:
        scaling = Scaling(fit_scaling(features, "standard").centre, np.full(len(names), features.std() or 1))
    weights = usable
    if scaling.weights is not None:
        weights = usable * scaling.weights * (gains_for_labels(names) if for_labels else 1)
    centre, spread, weights = (part.astype(np.float32) for part in (scaling.centre, scaling.spread, weights))
    return Scaling(centre, spread, scaling.limit, weights)
