"""How far each galaxy belongs to each class, as probabilities that become part of its searched vector.

It is a kernel logistic regression on a few hundred landmark galaxies. Being smooth, it draws the classes
apart and still leaves borderline galaxies between them, where the vote will show the doubt.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from galindex.model.folds import sample_classes, stratified_folds
from galindex.model.rbf import rbf_kernel
from galindex.parallel.host import one_blas_thread

LANDMARKS = 500
KERNEL_WIDTH = 0.3  # the Gaussian's γ times the features' total variance
# The weak penalty serves labels that the features can predict. The strong one keeps others from doing harm.
PENALTIES = (3.0, 0.1)
PENALTY_FOLDS = 3
PENALTY_ROWS = 3000
STEPS = 60


@dataclass(frozen=True)
class Membership:
    """softmax(exp(-gamma |x gains - landmark|²) @ weights + bias)."""

    landmarks: np.ndarray
    gamma: float
    weights: np.ndarray
    bias: np.ndarray
    gains: np.ndarray | float = 1.0

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return _softmax(
            rbf_kernel(scaled * self.gains, self.landmarks, self.gamma) @ self.weights + self.bias
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"membership_{name}": np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Membership | None":
        if "membership_gamma" not in arrays:
            return None
        landmarks, gamma, weights, bias = (
            arrays[f"membership_{name}"] for name in ("landmarks", "gamma", "weights", "bias")
        )
        return cls(landmarks, float(gamma), weights, bias, arrays.get("membership_gains", 1.0))


def fit_membership(
    scaled: np.ndarray, classes: np.ndarray, rng: np.random.Generator, gains: np.ndarray | float = 1.0
) -> Membership:
    """The penalty is chosen by cross-validation."""
    import scipy.optimize  # noqa: F401 (loaded now, so that the limit below covers its BLAS)

    scaled = scaled * gains
    landmarks = scaled[sample_classes(classes, LANDMARKS, rng)]
    gamma = KERNEL_WIDTH / max(float(scaled.var(axis=0).sum()), 1e-12)
    # In this basis the kernel's norm is the plain one (Nyström's method).
    values, axes = np.linalg.eigh(rbf_kernel(landmarks, landmarks, gamma))
    whitening = axes / np.sqrt(np.maximum(values, 1e-5))
    basis = rbf_kernel(scaled, landmarks, gamma) @ whitening
    mean = basis.mean(axis=0)
    basis = (basis - mean).astype(np.float32)
    targets = np.eye(classes.max() + 1, dtype=np.float32)[classes]

    rows = rng.permutation(len(classes))[:PENALTY_ROWS]
    folds, losses = stratified_folds(classes[rows], PENALTY_FOLDS, rng), np.zeros(len(PENALTIES))
    # NumPy and SciPy each have a pool of threads, and on products this small the two only fight.
    with one_blas_thread():
        for fold in range(PENALTY_FOLDS):
            train, test, solution = rows[folds != fold], rows[folds == fold], None
            for number, penalty in enumerate(PENALTIES):
                solution = _logistic(basis[train], targets[train], penalty, solution)
                losses[number] += _log_loss(
                    _softmax(basis[test] @ solution[:-1] + solution[-1]), targets[test]
                )
        solution = _logistic(basis, targets, PENALTIES[losses.argmin()], None).astype(np.float64)
    return Membership(landmarks, gamma, whitening @ solution[:-1], solution[-1] - mean @ solution[:-1], gains)


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _log_loss(probabilities: np.ndarray, targets: np.ndarray) -> float:
    return float(-np.log((probabilities * targets).sum(axis=1) + 1e-6).sum(dtype=np.float64))


def _logistic(basis: np.ndarray, targets: np.ndarray, penalty: float, start: np.ndarray | None) -> np.ndarray:
    """Ridge-penalised weights, with the unpenalised bias as their last row."""
    from scipy.optimize import minimize

    # Scaling each weight by its rough curvature lets L-BFGS converge in a few dozen steps.
    curvature = np.append(0.05 * np.einsum("ij,ij->j", basis, basis) + penalty, 0.05 * len(basis))
    scale, shape = 1 / np.sqrt(curvature)[:, None], (basis.shape[1] + 1, targets.shape[1])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        solution = (flat.reshape(shape) * scale).astype(np.float32)
        weights = solution[:-1]
        probabilities = _softmax(basis @ weights + solution[-1])
        errors = probabilities - targets
        gradient = np.vstack([(errors.T @ basis).T + penalty * weights, errors.sum(axis=0)])
        value = _log_loss(probabilities, targets) + penalty / 2 * float(np.square(weights).sum())
        return value, (gradient * scale).ravel()

    first = np.zeros(shape) if start is None else start / scale
    found = minimize(
        loss, first.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": STEPS, "ftol": 1e-5}
    )
    return (found.x.reshape(shape) * scale).astype(np.float32)
