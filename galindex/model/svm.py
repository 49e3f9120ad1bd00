"""An RBF support vector machine as plain arrays. scikit-learn trains it; applying it needs only NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from galindex.errors import GalindexError
from galindex.model.folds import sample_classes
from galindex.model.learners import svm_arrays
from galindex.model.rbf import rbf_kernel
from galindex.parallel.apart import apart_from_faiss

TRAINING_ROWS = 5000  # their kernel matrix takes 200 MB
MAX_CLASSES = 100  # there is one machine for each pair
BLOCK_VALUES = 1 << 22


class Settings(NamedTuple):
    """C, and γ times the summed variance of the features, so that one value suits any number of them.

    The defaults are those of scikit-learn.
    """

    cost: float = 1.0
    sharpness: float = 1.0

    def gamma(self, scaled: np.ndarray) -> float:
        return self.sharpness / (float(scaled.var(axis=0).sum()) or 1.0)


def check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise GalindexError(
            f"the labels have {count:,} classes, and an SVM takes at most {MAX_CLASSES}; "
            "group them with `classes` in a config, or keep to the vote (or `compare(only='selectors')`)"
        )


@dataclass(frozen=True)
class Svm:
    """libsvm's machine for each pair of the classes in `names`. It needs no neighbours."""

    names: np.ndarray
    support: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    gamma: float
    cost: float

    def predict(self, scaled: np.ndarray) -> np.ndarray:
        """Each row's label, as scikit-learn's `SVC` gives it: most pairwise wins, then the first name."""
        step = max(1, BLOCK_VALUES // max(len(self.support), len(self.names) ** 2))
        blocks = np.split(scaled.astype(np.float64), range(step, len(scaled), step))
        return self.names[np.concatenate([self._wins(block).argmax(axis=1) for block in blocks])]

    def types(self, scaled: np.ndarray, voters: np.ndarray, names: np.ndarray) -> np.ndarray:
        return np.searchsorted(names, self.predict(scaled))

    def retrained(self, scaled: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> "Svm":
        """With the same C and γ, on other labels."""
        return fit_svm(scaled, labels, Settings(self.cost, self.gamma / Settings().gamma(scaled)), rng)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"svm_{name}": np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Svm":
        values: list[Any] = [arrays[f"svm_{name}"][()] for name in cls.__dataclass_fields__]
        return cls(*values)

    def _wins(self, scaled: np.ndarray) -> np.ndarray:
        count, ends = len(self.names), np.cumsum(self.counts)
        kernel = rbf_kernel(self.support, scaled, self.gamma)
        # pull[i, j] is what the support vectors of class i add in its contest with the j-th of the others.
        pull = np.array([self.weights[:, own] @ kernel[own] for own in map(slice, ends - self.counts, ends)])
        first, second = np.triu_indices(count, 1)
        decision = pull[first, second - 1] + pull[second, first] + self.intercepts[:, None]
        winner = np.where(decision > 0, first[:, None], second[:, None])
        tally = np.bincount((winner + count * np.arange(len(scaled))).ravel(), minlength=count * len(scaled))
        return tally.reshape(len(scaled), count)


def fit_svm(scaled: np.ndarray, labels: np.ndarray, settings: Settings, rng: np.random.Generator) -> Svm:
    """Train on at most `TRAINING_ROWS` rows of two classes or more; rare classes stay whole."""
    names, classes = np.unique(labels, return_inverse=True)
    rows = sample_classes(classes, TRAINING_ROWS, rng)
    sample = scaled[rows].astype(np.float64)
    gamma = settings.gamma(sample)
    kernel = rbf_kernel(sample, sample, gamma)
    support, counts, weights, intercepts = apart_from_faiss(svm_arrays, kernel, classes[rows], settings.cost)
    return Svm(names, sample[support], counts, weights, intercepts, gamma, settings.cost)
