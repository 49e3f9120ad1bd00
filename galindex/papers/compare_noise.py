"""Whether a difference between two methods, scored on the same folds, is more than noise."""

from collections.abc import Sequence

import numpy as np

LEVEL = 0.05


def paired_test(differences: np.ndarray, folds: int, queries: int) -> tuple[float, float]:
    """Half the width of the 95% interval of the mean difference, and its two-sided p-value.

    Training sets overlap, so the folds' differences are correlated and a plain t-test is far too sure. This
    is Nadeau and Bengio's corrected resampled t-test: the variance of the mean is
    s² (1/n + test size / training size), which more seeds cannot drive to zero. A few runs can agree
    exactly by chance, so s is taken to be at least the worth of one of a fold's `queries`.
    """
    from scipy.stats import t

    runs, deviation = len(differences), max(differences.std(ddof=1), 1 / queries)
    error = deviation * np.sqrt(1 / runs + 1 / (folds - 1))
    p_value = 2 * t.sf(abs(differences.mean()) / error, runs - 1)
    return float(t.isf(LEVEL / 2, runs - 1) * error), float(p_value)


def holm(p_values: Sequence[float]) -> list[float]:
    """Raise the p-values so that `LEVEL` bounds the chance of even one false alarm among them all."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
