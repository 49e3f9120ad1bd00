"""Colour moments of the whole frame: Abd El Aziz, Selim and Xiong 2017, eq. 1 to 3."""

import cv2
import numpy as np

from galindex.features.families import Family
from galindex.features.scene import Scene

CHANNELS = ("red", "green", "blue")
LEVELS = np.arange(256) / 255


def colour_moments(picture: np.ndarray) -> np.ndarray:
    """Mean, standard deviation (over N - 1) and cube root of the third central moment, for each channel.

    `picture` is uint8, blue first; values are scaled to [0, 1]. One band counts as green, and red and blue
    are then NaN. A flat image gives its level, 0 and 0.
    """
    moments = np.full((3, 3), np.nan)
    for band, slot in enumerate((2, 1, 0) if picture.shape[2] == 3 else (1,)):
        counts = cv2.calcHist([picture], [band], None, [256], [0, 256]).ravel().astype(np.float64)
        total = counts.sum()
        mean = counts @ LEVELS / total
        offsets = LEVELS - mean
        moments[slot] = mean, np.sqrt(counts @ offsets**2 / (total - 1)), np.cbrt(counts @ offsets**3 / total)
    return moments.ravel()


def _measure(scene: Scene) -> np.ndarray:
    return colour_moments(scene.picture)


FAMILY = Family(
    "colour", [f"{channel}_{moment}" for channel in CHANNELS for moment in ("mean", "sd", "skew")], _measure
)
