"""Stratified folds and samples, seeded and independent of scikit-learn, which is slow to import."""

import numpy as np

FIT_ROWS = 20_000  # the most labelled galaxies that a fit sees, and as many again of the others


def stratified_folds(
    classes: np.ndarray, count: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """A fold number for each row, dealt class by class. Rows of one group share a fold."""
    groups = np.arange(len(classes)) if groups is None else groups
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(first)), classes[first]))
    folds = np.empty(len(first), dtype=np.int64)
    folds[order] = np.arange(len(first)) % count
    return folds[group_of]


def sample_rows(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """At most `size` of `count` row numbers, in order."""
    return np.arange(count) if count <= size else np.sort(rng.choice(count, size, replace=False))


def sample_classes(classes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """At most `size` row numbers, in order, taken from the largest classes so that rare ones stay whole."""
    order = np.lexsort((rng.random(len(classes)), classes))
    rank_in_class = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return np.sort(order[np.argsort(rank_in_class, kind="stable")[:size]])
