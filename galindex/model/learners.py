"""All use of scikit-learn, from arrays to arrays, so that each call can go through `apart_from_faiss`."""

from typing import Any

import numpy as np

from galindex.parallel.host import quietly

HIDDEN_UNITS = 64
EPOCHS = 200


def svm_arrays(kernel: np.ndarray, classes: np.ndarray, cost: float) -> tuple[np.ndarray, ...]:
    """The support rows, their count in each class, their weights, and the intercepts."""
    machine = _svm(kernel, classes, cost)
    # For two classes alone, scikit-learn turns the decision round so that positive means the second.
    sign = -1 if len(machine.classes_) == 2 else 1
    return machine.support_, machine.n_support_, sign * machine.dual_coef_, sign * machine.intercept_


def svm_guesses(kernel: np.ndarray, classes: np.ndarray, cost: float, tested: np.ndarray) -> np.ndarray:
    return _svm(kernel, classes, cost).predict(tested)


def network_guesses(scaled: np.ndarray, classes: np.ndarray, seed: int, tested: np.ndarray) -> np.ndarray:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier((HIDDEN_UNITS,), alpha=0.1, max_iter=EPOCHS, random_state=seed)
    with quietly():  # it need not converge
        return network.fit(scaled.astype(np.float32), classes).predict(tested)


def quantile_line(design: np.ndarray, values: np.ndarray, share: float) -> np.ndarray:
    """The slopes of the line that has that share of the values below it."""
    from sklearn.linear_model import QuantileRegressor

    return (
        QuantileRegressor(quantile=share, alpha=0.3 / len(values), solver="highs-ipm")
        .fit(design, values)
        .coef_
    )


def area_under_curve(truths: np.ndarray, scores: np.ndarray) -> float:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(truths, scores))


def _svm(kernel: np.ndarray, classes: np.ndarray, cost: float) -> Any:
    """A kernel matrix from BLAS is several times quicker than the one that libsvm would work out."""
    from sklearn import config_context
    from sklearn.svm import SVC

    with config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(C=cost, kernel="precomputed", random_state=0).fit(kernel, classes)
