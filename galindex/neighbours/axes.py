"""The directions in which vectors spread most."""

import numpy as np


def principal_axes(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances, largest first, and their axes as columns."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.maximum(variances[::-1], 0), axes[:, ::-1]
