"""The methods that `compare` sets side by side, each fitted on the training rows of one fold."""

import dataclasses
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from galindex.evaluation.evaluate import retrieve
from galindex.evaluation.labelled import LabelledSet
from galindex.evaluation.scores import Retrieved
from galindex.model.fit import fit_model
from galindex.model.learners import network_guesses
from galindex.model.model import Model
from galindex.model.recipe import Recipe
from galindex.model.svm import Settings, fit_svm
from galindex.model.svm_tuning import Choice, SvmFitness, tune
from galindex.papers.hybrid import evolve
from galindex.parallel.apart import apart_from_faiss

ALL_FEATURES, RANDOM_MASKS, BSCA, PSO, GA = "all features", "random masks", "BSCA", "PSO", "GA"
SELECTORS = {ALL_FEATURES: "none", RANDOM_MASKS: "random", BSCA: "bsca", PSO: "pso", GA: "ga"}
VOTE, METRIC_VOTE, NETWORK = "vote", "vote with learned metric", "neural network"
UNTUNED_SVM, TUNED_SVM, SELECTED_SVM, HYBRID = "untuned SVM", "tuned SVM", "SVM with selection", "hybrid"
SVM_SEARCH_FOLDS = 2


class Fold(NamedTuple):
    """One run. `recipe` holds its seed and the budget of a search; `offered` marks the features to use."""

    data: LabelledSet
    train: np.ndarray
    test: np.ndarray
    offered: np.ndarray
    recipe: Recipe
    k: int

    def fit(self, method: str, *, learn_metric: bool = False) -> Model:
        recipe = self.recipe.changed(
            selection={"method": method}, normalisation={"learn_metric": learn_metric}, classifier="vote"
        )
        labels = self.data.names[self.data.classes[self.train]]
        return fit_model(self.data.features[self.train], labels, recipe, self.offered, self.data.columns)


class Attempt(NamedTuple):
    """How one method did in one run. `seconds` is the processor time of fitting and scoring it."""

    method: str
    found: Retrieved
    selected: np.ndarray
    history: tuple[float, ...]
    seconds: float


def try_selector(method: str, fold: Fold) -> Iterator[Attempt]:
    started = time.process_time()
    yield _attempt(method, fold, fold.fit(SELECTORS[method]), started)


def try_learned_metric(fold: Fold) -> Iterator[Attempt]:
    started = time.process_time()
    yield _attempt(METRIC_VOTE, fold, fold.fit("none", learn_metric=True), started)


def try_classifiers(fold: Fold) -> Iterator[Attempt]:
    """The three SVM searches share one fitness, and the two genetic ones share a budget."""
    data, selection, rng = fold.data, fold.recipe.selection, np.random.default_rng(fold.recipe.seed)
    started = time.process_time()
    plain = fold.fit("none")
    vote = _attempt(VOTE, fold, plain, started)
    yield vote

    started = time.process_time()
    scaled, classes = plain.scaled(data.features[fold.train]), data.classes[fold.train]
    tested = plain.scaled(data.features[fold.test])
    found = vote.found._replace(
        predicted=apart_from_faiss(network_guesses, scaled, classes, fold.recipe.seed, tested)
    )
    yield vote._replace(method=NETWORK, found=found, seconds=time.process_time() - started)

    def with_svm(method: str, started: float, choice: Choice) -> Attempt:
        selected = plain.selected.copy()
        selected[selected] = choice.mask
        svm = fit_svm(scaled[:, choice.mask], data.names[classes], choice.settings, rng)
        model = dataclasses.replace(
            plain,
            selected=selected,
            scaling=plain.scaling.take(choice.mask),
            classifier=svm,
            history=choice.history,
        )
        return _attempt(method, fold, model, started)

    everything = np.ones(scaled.shape[1], dtype=bool)
    fitness = SvmFitness(scaled, classes, selection.sample, SVM_SEARCH_FOLDS, rng)
    yield with_svm(UNTUNED_SVM, time.process_time(), Choice(everything, Settings()))
    started = time.process_time()
    tuned = tune(fitness)
    yield with_svm(TUNED_SVM, started, Choice(everything, tuned))
    yield with_svm(SELECTED_SVM, time.process_time(), evolve(fitness, selection, rng, tuned))
    yield with_svm(HYBRID, time.process_time(), evolve(fitness, selection, rng))


def _attempt(method: str, fold: Fold, model: Model, started: float) -> Attempt:
    found = retrieve(fold.data, model, fold.train, fold.test, fold.k)
    return Attempt(method, found, model.selected, model.history, time.process_time() - started)
