"""Fitting the model: scaling, then the mask, then the metric and the SVM."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import compress

import numpy as np

from galindex.errors import GalindexError
from galindex.model.classifier import UNLABELLED, VOTE, Classifier
from galindex.model.folds import stratified_folds
from galindex.model.masking import choose_mask
from galindex.model.metric import fit_metric
from galindex.model.model import Model
from galindex.model.recipe import Recipe
from galindex.model.scaling import MISSING_SHARE, Scaling, fit_scaling, informative
from galindex.model.selection import HYBRID_MODULE
from galindex.model.svm import TRAINING_ROWS, Settings, check_class_count, fit_svm
from galindex.model.svm_tuning import Choice, SvmFitness, tune
from galindex.model.weighing import fit_weighing, gains_for_labels
from galindex.parallel.host import one_blas_thread

FEWEST_LABELS = 20
HOLD_OUT_PARTS = 5
TUNING_FOLDS = 4


def fit_model(
    features: np.ndarray, labels: np.ndarray, recipe: Recipe, offered: np.ndarray, columns: Sequence[str] = ()
) -> Model:
    """Fit on rows of stored `features`, using the `offered` `columns`. `labels` is text, "" for none."""
    rng = np.random.default_rng(recipe.seed)
    labelled = labels != UNLABELLED
    names, classes = np.unique(labels[labelled], return_inverse=True)
    weigh = partial(
        fit_weighing, usable=_usable(features, offered), names=columns, method=recipe.normalisation.scaling
    )
    scaling, selected = weigh(features)
    selected = selected.copy()
    unit_length = recipe.normalisation.unit_length
    if len(names) < 2 or len(classes) < FEWEST_LABELS:
        lack = "No labels" if not len(names) else "Only one class" if len(names) == 1 else "Too few labels"
        if recipe.subject == "vector":  # the user's own embeddings keep their geometry
            note = f"{lack} to learn from, so the vectors are searched as given."
            return Model(offered, fit_scaling(features, "none"), unit_length=unit_length, notes=(note,))
        note = f"{lack} to select on, so all {selected.sum()} informative features are kept."
        model = Model(selected, scaling.take(selected), unit_length=unit_length, notes=(note,))
        return _with_metric(model, features, columns, labelled, None, recipe, rng)

    rows = features[labelled]
    scaled, notes = scaling(rows)[:, selected], []
    classifier: Classifier = VOTE
    if len(classes) < recipe.selection.fewest_labels and recipe.selection.method != "none":
        notes.append(
            f"Selecting features needs {recipe.selection.fewest_labels} labels, so all {selected.sum()} "
            "informative ones are kept."
        )
        recipe = recipe.changed(selection={"method": "none"})
    if recipe.classifier == "svm":
        check_class_count(len(names))
        choice, verdict = _choose_with_hold_out(
            rows, lambda part: weigh(part)[0], selected, classes, recipe, rng
        )
        classifier = svm = fit_svm(scaled[:, choice.mask], labels[labelled], choice.settings, rng)
        used = f"all {len(rows):,}" if len(rows) <= TRAINING_ROWS else f"{TRAINING_ROWS:,} of the"
        notes.append(
            f"{verdict} The stored SVM is trained on {used} labelled images, "
            f"with C = {svm.cost:.3g} and γ = {svm.gamma:.3g}."
        )
    else:
        choice = _choose(scaled, classes, recipe, rng)
    selected[selected] = choice.mask
    model = Model(
        selected, scaling.take(selected), None, unit_length, classifier, choice.history, tuple(notes)
    )
    return _with_metric(model, features, columns, labelled, classes, recipe, rng)


def _usable(features: np.ndarray, offered: np.ndarray) -> np.ndarray:
    usable = offered.copy()
    usable[offered] = informative(features[:, offered])
    if not usable.any():
        raise GalindexError(
            f"every feature of the config's families is missing from over {MISSING_SHARE:.0%} of the images, "
            "as colours are from images with one band; add a family of shape or texture"
        )
    return usable


def _with_metric(
    model: Model,
    features: np.ndarray,
    columns: Sequence[str],
    labelled: np.ndarray,
    classes: np.ndarray | None,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Model:
    if not recipe.normalisation.learn_metric:
        return model
    gains = gains_for_labels(compress(columns, model.selected)) if model.uses_traits else 1.0
    membership, matrix = fit_metric(model.scaled(features), labelled, classes, rng, gains)
    return dataclasses.replace(model, membership=membership, matrix=matrix)


@one_blas_thread()
def _choose(scaled: np.ndarray, classes: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> Choice:
    """The mask, and the SVM's settings if the recipe has one."""
    selection = recipe.selection
    if selection.method == "hybrid":
        fitness = SvmFitness(scaled, classes, selection.sample, selection.folds, rng)
        return import_module(HYBRID_MODULE).evolve(fitness, selection, rng)
    choice = Choice(np.ones(scaled.shape[1], dtype=bool), Settings())
    if selection.method != "none":
        trial = choose_mask(scaled, classes, recipe, rng)
        choice = choice._replace(mask=trial.best, history=tuple(trial.history))
    if recipe.classifier == "svm":
        fitness = SvmFitness(scaled[:, choice.mask], classes, selection.sample, TUNING_FOLDS, rng)
        choice = choice._replace(settings=tune(fitness))
    return choice


def _choose_with_hold_out(
    features: np.ndarray,
    fit_scale: Callable[[np.ndarray], Scaling],
    selected: np.ndarray,
    classes: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[Choice, str]:
    """Scale, choose and train on four fifths of the rows, and say how the SVM does on the other fifth."""
    copies = np.unique(np.nan_to_num(features[:, selected]), axis=0, return_inverse=True)[1]
    held = stratified_folds(classes, HOLD_OUT_PARTS, rng, copies) == HOLD_OUT_PARTS - 1
    if not held.any() or len(np.unique(classes[~held])) < 2:
        held[:] = False
    scaled = fit_scale(features[~held])(features)[:, selected]
    choice = _choose(scaled[~held], classes[~held], recipe, rng)
    if not held.any():
        return choice, "There are too few distinct images to hold any out."
    kept = scaled[:, choice.mask]
    svm = fit_svm(kept[~held], classes[~held], choice.settings, rng)
    accuracy = np.mean(svm.predict(kept[held]) == classes[held])
    return choice, f"Hold-out accuracy: {accuracy:.1%} on {held.sum():,} images that the search never saw."
