"""Grey-level co-occurrence texture of the whole frame: Abd El Aziz, Selim and Xiong 2017, eq. 4 to 8."""

import cv2
import numpy as np

from galindex.features.families import Family
from galindex.features.scene import Scene

GREY_LEVELS = 32
STATISTICS = ("contrast", "correlation", "energy", "entropy", "homogeneity")
# (row, column) steps. Rows run downwards, so 45 degrees is up and to the right.
STEPS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}


def co_occurrence_matrices(levels: np.ndarray, count: int) -> np.ndarray:
    """Symmetric pair probabilities at distance 1, of shape (4 angles, count, count), for uint8 levels."""
    height, width = levels.shape
    matrices = np.empty((len(STEPS), count, count))
    for number, (down, right) in enumerate(STEPS.values()):
        top, left, end = -down, max(0, -right), width - max(0, right)
        pair = [levels[top:, left:end], levels[: height - top, left + right : end + right]]
        pairs = cv2.calcHist(pair, [0, 1], None, [count, count], [0, count, 0, count])
        matrices[number] = pairs + pairs.T
    return matrices / matrices.sum(axis=(1, 2), keepdims=True)


def entropy_bits(matrices: np.ndarray) -> np.ndarray:
    return -(matrices * np.log2(np.where(matrices > 0, matrices, 1))).sum(axis=(1, 2))


def texture_statistics(matrices: np.ndarray) -> np.ndarray:
    """The five statistics, each in [0, 1], of shape (5, angles). A flat image gives 0, 1, 1, 0, 1.

    Correlation is moved to [0, 1] and entropy is divided by its maximum. Energy is the plain sum of squares
    and homogeneity divides by 1 + |u - v|; scikit-image defines both otherwise.
    """
    count = matrices.shape[1]
    level = np.arange(count)
    gap = np.abs(level[:, None] - level)
    marginal = matrices.sum(axis=2)
    centred = level - (marginal @ level)[:, None]
    variance = (marginal * centred**2).sum(axis=1)
    covariance = np.einsum("auv,au,av->a", matrices, centred, centred)
    correlation = np.divide(covariance, variance, out=np.ones_like(variance), where=variance > 1e-15)
    return np.array(
        [
            (matrices * gap**2).sum(axis=(1, 2)) / (count - 1) ** 2,
            (correlation + 1) / 2,
            (matrices**2).sum(axis=(1, 2)),
            entropy_bits(matrices) / (2 * np.log2(count)),
            (matrices / (1 + gap)).sum(axis=(1, 2)),
        ]
    )


def _measure(scene: Scene) -> np.ndarray:
    levels = scene.grey // (256 // GREY_LEVELS)
    return texture_statistics(co_occurrence_matrices(levels, GREY_LEVELS)).ravel()


FAMILY = Family("texture", [f"{name}_{angle}" for name in STATISTICS for angle in STEPS], _measure)
