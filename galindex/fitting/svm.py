"""An RBF support vector machine as plain arrays. scikit-learn trains it; applying it needs only NumPy."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from galindex.errors import GalindexError
from galindex.fitting.folds import sample_classes
from galindex.fitting.rbf import rbf_kernel

if TYPE_CHECKING:
    from sklearn.svm import SVC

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
            "group them with `classes` in a config, or keep to the vote (for `compare`, --only selectors)"
        )


def fit_svm(
    scaled: np.ndarray, labels: np.ndarray, settings: Settings, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Train on at most `TRAINING_ROWS` rows of two classes or more; rare classes stay whole."""
    names, classes = np.unique(labels, return_inverse=True)
    rows = sample_classes(classes, TRAINING_ROWS, rng)
    sample = scaled[rows].astype(np.float64)
    gamma = settings.gamma(sample)
    machine = train(rbf_kernel(sample, sample, gamma), classes[rows], settings.cost)
    # For two classes alone, scikit-learn turns the decision round so that positive means the second.
    sign = -1 if len(names) == 2 else 1
    return {
        "names": names,
        "support": sample[machine.support_],
        "counts": machine.n_support_,
        "weights": sign * machine.dual_coef_,
        "intercepts": sign * machine.intercept_,
        "gamma": np.array(gamma),
        "cost": np.array(settings.cost),
    }


def train(kernel: np.ndarray, classes: np.ndarray, cost: float) -> "SVC":
    """A kernel matrix from BLAS is several times quicker than the one that libsvm would work out."""
    from sklearn import config_context
    from sklearn.svm import SVC

    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(C=cost, kernel="precomputed", random_state=0).fit(kernel, classes)


def predict(svm: Mapping[str, np.ndarray], scaled: np.ndarray) -> np.ndarray:
    """The label of each row, as scikit-learn's `SVC` gives it: most pairwise wins, then the first name."""
    step = max(1, BLOCK_VALUES // max(len(svm["support"]), len(svm["names"]) ** 2))
    blocks = np.split(scaled.astype(np.float64), range(step, len(scaled), step))
    return svm["names"][np.concatenate([_wins(svm, block).argmax(axis=1) for block in blocks])]


def _wins(svm: Mapping[str, np.ndarray], scaled: np.ndarray) -> np.ndarray:
    count, ends = len(svm["names"]), np.cumsum(svm["counts"])
    kernel = rbf_kernel(svm["support"], scaled, float(svm["gamma"]))
    # pull[i, j] is what the support vectors of class i add in its contest with the j-th of the other classes.
    pull = np.array([svm["weights"][:, own] @ kernel[own] for own in map(slice, ends - svm["counts"], ends)])
    first, second = np.triu_indices(count, 1)
    decision = pull[first, second - 1] + pull[second, first] + svm["intercepts"][:, None]
    winner = np.where(decision > 0, first[:, None], second[:, None])
    tally = np.bincount((winner + count * np.arange(len(scaled))).ravel(), minlength=count * len(scaled))
    return tally.reshape(len(scaled), count)
