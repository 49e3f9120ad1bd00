"""Models of an object's large neighbours, and masks for what no model would fit."""

import math

import cv2
import numpy as np

from galindex.features.isolation.surroundings import SKY_QUANTILE, Surroundings, outer_quantile
from galindex.features.locating import symmetric_part
from galindex.features.profiles import Oval, profile_of, shaped

MOST_HALOS = 8
SHAPE_REACH, LEAST_SHAPE_REACH = 3.0, 4.0  # times a neighbour's radius at its saddle; in blocks
MASK_REACH = 2.0  # times that radius
CORE_CONTRAST, BENEATH_REACH = 3.0, 4  # a core is so much brighter than the light beneath the object
EDGE_SHARE = 0.5  # of the object's height: a gentler slope from beyond the grid is left to the glow


class Halos(dict[int, np.ndarray]):
    """For a peak's number, its light as ellipses that fall outwards."""

    def __init__(self, around: Surroundings) -> None:
        self._around = around

    def fittable(self, is_chosen: np.ndarray) -> list[int]:
        return np.flatnonzero(is_chosen & ~self._around.is_on_edge)[:MOST_HALOS].tolist()

    def fit(self, number: int, image: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
        """Fit, keep and return one, leaving out the blocks that are `elsewhere`."""
        around, (rows, columns) = self._around, image.shape
        x, y = _summit(around.smooth, int(around.peaks.x[number]), int(around.peaks.y[number]))
        extent = SHAPE_REACH * math.sqrt(around.peaks.area[number] / math.pi)
        reach = min(math.dist((x, y), around.aim.oval[:2]), extent, x + 1, y + 1, columns - x, rows - y)
        oval = shaped(symmetric_part(around.smooth, x, y), Oval(x, y), max(reach, LEAST_SHAPE_REACH), 4)
        radii = oval.on(image.shape)
        self[number] = profile_of(np.where(elsewhere, np.float32("nan"), image), radii).falling().drawn(radii)
        return self[number]

    def cores(self, is_chosen: np.ndarray, own: np.ndarray, oval: Oval) -> np.ndarray:
        """Where these neighbours outshine the object's `own` light so far that their structure would show."""
        around, row, column = self._around, round(oval.y), round(oval.x)
        top, left = max(0, row - BENEATH_REACH), max(0, column - BENEATH_REACH)
        near = around.smooth[top : row + BENEATH_REACH + 1, left : column + BENEATH_REACH + 1]
        beneath = max(
            float(near.min() - own[top, left]), sum(float(one[row, column]) for one in self.values())
        )
        level = np.maximum(2 * own, CORE_CONTRAST * beneath + around.noise)
        level[around.of_peaks(around.is_on_edge)] += EDGE_SHARE * around.height
        is_clear = oval.on(own.shape) > around.aim.least_radius
        return around.of_peaks(is_chosen) & (around.smooth > level) & is_clear

    def in_colour(self, numbers: list[int]) -> np.ndarray:
        """The sum of some, each in the colour of its core. Of none, it is a single block of zeros."""
        around = self._around
        total = np.zeros((1, 1, around.bands.shape[2]), np.float32)
        for number in numbers:
            halo = self[number]
            core = around.bands[(around.peaks.basins == number) & (halo >= halo.max() / 10) & ~around.gaps]
            colour = core.sum(axis=0) - len(core) * outer_quantile(around.bands, SKY_QUANTILE)
            total = total + halo[..., None] * (colour / colour.mean() if colour.mean() > 0 else np.float32(1))
        return total


def mask_of(around: Surroundings, is_chosen: np.ndarray) -> np.ndarray:
    """Covers small neighbours whole."""
    reaches = is_chosen * (MASK_REACH * np.sqrt(around.peaks.area / math.pi) + 1)
    return cv2.dilate(around.peaks.within(reaches), np.ones((3, 3), np.uint8)).view(bool)


def _summit(smooth: np.ndarray, column: int, row: int) -> tuple[float, float]:
    """The top of the parabolas through a peak's pixel."""
    lines = smooth[row, column - 1 : column + 2].tolist(), smooth[row - 1 : row + 2, column].tolist()
    x, y = ((after - before) / (2 * max(2 * top - before - after, 1e-30)) for before, top, after in lines)
    return column + min(max(x, -0.5), 0.5), row + min(max(y, -0.5), 0.5)
