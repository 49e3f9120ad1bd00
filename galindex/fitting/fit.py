"""Fitting the model: scaling, then the mask, then the metric."""

import numpy as np

from galindex.fitting.masking import choose_mask
from galindex.fitting.metric import fit_metric
from galindex.fitting.model import Model
from galindex.fitting.scaling import fit_scaling, informative
from galindex.recipe import Recipe

UNLABELLED = ""
FEWEST_LABELS = 20


def fit_model(features: np.ndarray, labels: np.ndarray, recipe: Recipe, offered: np.ndarray) -> Model:
    """Fit on rows of stored `features`, using the `offered` columns. `labels` is text, "" for none."""
    rng = np.random.default_rng(recipe.seed)
    labelled = labels != UNLABELLED
    names, classes = np.unique(labels[labelled], return_inverse=True)
    selected = offered & informative(features)
    scaling = fit_scaling(features, recipe.normalisation.scaling)
    unit_length = recipe.normalisation.unit_length
    if len(names) < 2 or len(classes) < FEWEST_LABELS:
        lack = "No labels" if not len(names) else "Only one class" if len(names) == 1 else "Too few labels"
        note = f"{lack} to select on, so all {selected.sum()} informative features are kept."
        if recipe.subject == "vector":  # the user's own embeddings keep their geometry
            selected, scaling = offered, fit_scaling(features, "none")
            note = f"{lack} to learn from, so the vectors are searched as given."
        return Model(selected, scaling.take(selected), unit_length=unit_length, notes=(note,))

    scaled, history = scaling(features[labelled]), []
    if recipe.selection.method != "none":
        trial = choose_mask(scaled[:, selected], classes, recipe, rng)
        selected[selected], history = trial.best, trial.history
    matrix = fit_metric(scaled[:, selected], classes, rng) if recipe.normalisation.learn_metric else None
    return Model(selected, scaling.take(selected), matrix, unit_length, history=tuple(history))
