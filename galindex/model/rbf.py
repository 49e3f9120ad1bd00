"""The Gaussian kernel of the class membership, the SVM and relevance feedback."""

import numpy as np


def rbf_kernel(first: np.ndarray, second: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-γ |x - y|²), with a row for each x in `first` and a column for each y in `second`."""
    return RbfKernel(second, gamma)(first)


class RbfKernel:
    """The same, for many blocks of x. The squared lengths ride in the matrix product, as two more columns."""

    def __init__(self, second: np.ndarray, gamma: float) -> None:
        squares = np.einsum("ij,ij->i", second, second)
        self._right = gamma * np.vstack([2 * second.T, -squares, -np.ones_like(squares)])

    def __call__(self, first: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        squares = np.einsum("ij,ij->i", first, first)
        exponents = np.matmul(np.column_stack([first, np.ones_like(squares), squares]), self._right, out=out)
        return np.exp(exponents, out=exponents)
