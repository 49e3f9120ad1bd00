"""Choosing an SVM's settings: on a grid, or together with the feature mask by Seo's genetic algorithm."""

import itertools
from typing import NamedTuple

import numpy as np

from galindex.fitting.fitness import on_all_cores
from galindex.fitting.folds import sample_rows, stratified_folds
from galindex.fitting.rbf import rbf_kernel
from galindex.fitting.selectors import Trial, select
from galindex.fitting.svm import Settings, train
from galindex.recipe import Selection

BITS = 8
# Powers of two. The paper gives no ranges.
COST_RANGE = (-2, 8)
SHARPNESS_RANGE = (-6, 2)
GRID = [
    Settings(2.0**cost, 2.0**sharpness)
    for cost, sharpness in itertools.product(
        range(COST_RANGE[0], COST_RANGE[1] + 1, 2), range(SHARPNESS_RANGE[0], SHARPNESS_RANGE[1] + 1, 2)
    )
]


class Choice(NamedTuple):
    """What a search settled on, with its best fitness after each iteration."""

    mask: np.ndarray
    settings: Settings
    history: tuple[float, ...] = ()


class SvmFitness:
    """Seo's eq. 3, the share of rows typed correctly, cross-validated on fixed folds of a fixed sample."""

    def __init__(
        self, scaled: np.ndarray, classes: np.ndarray, sample: int, folds: int, rng: np.random.Generator
    ) -> None:
        rows = sample_rows(len(classes), sample, rng)
        self.width = scaled.shape[1]
        self._scaled = (scaled[rows] - scaled[rows].mean(axis=0)).astype(np.float32)
        self._classes = classes[rows]
        self._folds = stratified_folds(self._classes, folds, rng)

    def __call__(self, settings: Settings, mask: np.ndarray | None = None) -> float:
        kept = self._scaled if mask is None else self._scaled[:, mask]
        gamma = settings.gamma(kept)

        def hits(fold: int) -> int:
            tested = self._folds == fold
            rows, known, truth = kept[~tested], self._classes[~tested], self._classes[tested]
            if (known == known[0]).all():
                return int(np.count_nonzero(truth == known[0]))
            machine = train(rbf_kernel(rows, rows, gamma), known, settings.cost)
            return int(np.count_nonzero(machine.predict(rbf_kernel(kept[tested], rows, gamma)) == truth))

        return sum(on_all_cores(hits, range(self._folds.max() + 1))) / len(kept)


def tune(fitness: SvmFitness) -> Settings:
    """The best settings on the grid for all features. A tie goes to the smoother machine."""
    return max(GRID, key=fitness)


def evolve(
    fitness: SvmFitness, selection: Selection, rng: np.random.Generator, fixed: Settings | None = None
) -> Choice:
    """Evolve 8 bits of C, 8 bits of γ and one bit for each feature; with `fixed` settings, the mask alone."""

    def decoded(chromosome: np.ndarray) -> tuple[np.ndarray, Settings]:
        return chromosome[-fitness.width :], fixed or decode_settings(chromosome)

    def measure(chromosome: np.ndarray) -> float:
        mask, settings = decoded(chromosome)
        return fitness(settings, mask) if mask.any() else -np.inf

    width = fitness.width + (0 if fixed else 2 * BITS)
    trial = Trial(measure, width, selection.population, selection.iterations)
    select("steady-ga", trial, rng, patience=selection.patience)
    return Choice(*decoded(trial.best), tuple(trial.history))


def decode_settings(chromosome: np.ndarray) -> Settings:
    """Read the first 16 bits as two numbers, highest bit first, spread evenly over the logarithms."""
    cost, sharpness = np.packbits(chromosome[: 2 * BITS]) / (2**BITS - 1)
    return Settings(
        float(2 ** np.interp(cost, (0, 1), COST_RANGE)),
        float(2 ** np.interp(sharpness, (0, 1), SHARPNESS_RANGE)),
    )
