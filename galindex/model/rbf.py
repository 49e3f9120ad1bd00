"""The Gaussian kernel of the class membership, the SVM and relevance feedback."""

import numpy as np


def rbf_kernel(first: np.ndarray, second: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-γ |x - y|²), with a row for each x in `first` and a column for each y in `second`."""
    exponents = first @ (2 * gamma * second.T)
    exponents -= gamma * np.einsum("ij,ij->i", second, second)
    exponents -= gamma * np.einsum("ij,ij->i", first, first)[:, None]
    return np.exp(exponents, out=exponents)
