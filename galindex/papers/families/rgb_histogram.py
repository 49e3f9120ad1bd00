"""Red, green and blue histograms of the whole frame: Seo, section 2.3.1."""

import cv2
import numpy as np

from galindex.features.families import Family
from galindex.features.scene import Scene
from galindex.papers.families.colour_moments import CHANNELS

BINS = 16


def in_colour(picture: np.ndarray) -> np.ndarray:
    """A photograph with one band is a grey one, so its three channels are equal."""
    return picture if picture.shape[2] == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)


def rgb_histogram(picture: np.ndarray) -> np.ndarray:
    """The share of pixels in each of 16 equal bins, red first, of a uint8 picture with blue first."""
    colour = in_colour(picture)
    counts = [cv2.calcHist([colour], [band], None, [BINS], [0, 256]).ravel() for band in (2, 1, 0)]
    return np.concatenate(counts, dtype=np.float64) / colour[..., 0].size


def _measure(scene: Scene) -> np.ndarray:
    return rgb_histogram(scene.picture)


FAMILY = Family("colour", [f"{channel}_{number}" for channel in CHANNELS for number in range(BINS)], _measure)
