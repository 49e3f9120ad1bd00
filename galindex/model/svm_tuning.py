"""Choosing an SVM's settings on a grid."""

import itertools
from typing import NamedTuple

import numpy as np

from galindex.model.folds import sample_rows, stratified_folds
from galindex.model.learners import svm_guesses
from galindex.model.rbf import rbf_kernel
from galindex.model.svm import Settings
from galindex.parallel.apart import apart_from_faiss
from galindex.parallel.threads import in_threads

# Powers of two.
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
            kernels = rbf_kernel(rows, rows, gamma), rbf_kernel(kept[tested], rows, gamma)
            guesses = apart_from_faiss(svm_guesses, kernels[0], known, settings.cost, kernels[1])
            return int(np.count_nonzero(guesses == truth))

        return sum(in_threads(hits, range(self._folds.max() + 1))) / len(kept)


def tune(fitness: SvmFitness) -> Settings:
    """The best settings on the grid for all features. A tie goes to the smoother machine."""
    return max(GRID, key=fitness)
