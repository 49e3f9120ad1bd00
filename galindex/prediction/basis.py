"""Kernel ridge regression on landmark galaxies, with each galaxy's error as if it had been left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, eigh, solve_triangular

from galindex.model.folds import sample_rows
from galindex.model.rbf import RbfKernel
from galindex.model.weighing import is_named_trait, learning_scaling

LANDMARKS, SCALING_ROWS = 1500, 3000
KERNEL_WIDTH = 0.2  # the Gaussian's γ times the features' total variance
JITTER = 1e-3
RIDGES = np.geomspace(0.01, 100, 13, dtype=np.float32)


class Ridge(NamedTuple):
    """`left_out` is what each training row would have got from the others alone.

    That lowers the mean for a high value, which a second fit would take for a clue. `clues` keeps the mean.
    """

    weights: np.ndarray
    mean: np.ndarray
    left_out: np.ndarray
    clues: np.ndarray

    def __call__(self, similarities: np.ndarray) -> np.ndarray:
        return similarities @ self.weights + self.mean


class Basis:
    """All that depends on the training rows and not on their values, so that columns can share it."""

    def __init__(self, features: np.ndarray, names: Sequence[str], rng: np.random.Generator) -> None:
        self._scaling = learning_scaling(features[sample_rows(len(features), SCALING_ROWS, rng)], names)
        self._straight = np.flatnonzero([is_named_trait(name) for name in names])
        scaled = self._scaling(features)
        landmarks = sample_rows(len(features), LANDMARKS, rng)
        gamma = KERNEL_WIDTH / max(float(scaled.var(axis=0).sum()), 1e-12)
        self._kernel, self._count = RbfKernel(scaled[landmarks], gamma), len(landmarks)
        similarities = self.similarities(features)
        # In these axes the kernel's norm is the plain one (Nyström's method), and the rows are uncorrelated.
        gram = np.eye(similarities.shape[1], dtype=np.float32)
        gram[: self._count, : self._count] *= JITTER
        gram[: self._count, : self._count] += similarities[landmarks, : self._count]
        self._centre = similarities.mean(axis=0)
        # All in SciPy's BLAS, whose threads would otherwise fight NumPy's for the cores.
        root, centred = cholesky(gram, lower=True, check_finite=False), (similarities - self._centre).T
        points = solve_triangular(root, centred, lower=True, check_finite=False)
        variances, axes = eigh(blas.ssyrk(1, points, lower=1), driver="evd", check_finite=False)
        self._axes = solve_triangular(root, axes, "T", lower=True, check_finite=False)
        self._points = blas.sgemm(1, points, axes, trans_a=1)
        self._shrinking = 1 / (np.maximum(variances, 0)[:, None] + RIDGES)
        self._leverage = 1 / len(points) + np.square(self._points) @ self._shrinking

    def similarities(self, features: np.ndarray) -> np.ndarray:
        """The Gaussian of each landmark; and then the traits, in which a straight line is fitted too."""
        scaled = self._scaling(features)
        found = np.empty((len(scaled), self._count + len(self._straight)), np.float32)
        self._kernel(scaled, found[:, : self._count])
        found[:, self._count :] = scaled[:, self._straight]
        return found

    def ridge(self, values: np.ndarray) -> Ridge:
        """For a column of values, or several that share a penalty: that of the least left-out errors."""
        mean = values.mean(axis=0)
        centred = (values - mean).astype(np.float32)
        projected = self._points.T @ centred
        fits = np.split(
            self._points @ np.hstack([one[:, None] * projected for one in self._shrinking.T]),
            len(RIDGES),
            axis=1,
        )
        errors = [
            (centred - fit) / np.maximum(1 - leverage, 1e-4)[:, None]
            for fit, leverage in zip(fits, self._leverage.T, strict=True)
        ]
        best = int(np.argmin([np.square(error).sum() for error in errors]))
        weights = self._axes @ (self._shrinking[:, best, None] * projected)
        left_out = values - errors[best]
        return Ridge(weights, mean - self._centre @ weights, left_out, left_out + centred / (len(values) - 1))
