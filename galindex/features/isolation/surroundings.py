"""An object's surroundings as they are, on a grid about it: in blocks of whole pixels, if it is large."""

import math
from typing import NamedTuple

import numpy as np

from galindex.features.background import noise_of
from galindex.features.grid import Grid, smoothed
from galindex.features.isolation.peaks import find_peaks
from galindex.features.locating import band_mean, inwards, symmetric_part
from galindex.features.profiles import Oval, centred

LONGEST_SIDE, SKY_SAMPLE_SIDE = 132, 48
SKY_QUANTILE = 0.3
NOISE_OVER_SMOOTHED = 3.5  # for white noise
FAINTEST = 1e-4  # of the object's peak: the noise of an image that has none
CENTRE_REACH, CENTRE_ROUNDS = 0.25, 8  # of the visible radius
CORES_IN_RADIUS, LEAST_RADIUS = 2.5, 3.0


class Aim(NamedTuple):
    """The object to isolate.

    Attributes:
        radius: Of its core if `is_anchored`, and otherwise of all that is visible of it.
        is_anchored: Whether the user gave its position. Then a galaxy that overlaps it is no part of it.
        is_multiple: Whether all that lies within the radius is its own, as a radio source's lobes are.
    """

    oval: Oval
    radius: float
    is_anchored: bool = False
    is_multiple: bool = False

    @property
    def least_radius(self) -> float:
        """Its Petrosian radius is surely more."""
        return max(CORES_IN_RADIUS * self.radius if self.is_anchored else self.radius / 2, LEAST_RADIUS)


class Surroundings:
    """Lengths and positions, the `aim`'s too, are in the grid's blocks.

    Attributes:
        bands, whole: The blocks, with NaN for `gaps`, and their band mean above the sky.
        smooth, noise: That blurred by a block, and its scatter.
        height: The smooth light at the object's centre.
        is_on_edge: For each peak, whether it is only the slope of something beyond the grid.
    """

    def __init__(self, flux: np.ndarray, aim: Aim, half_side: float) -> None:
        step = min(math.ceil(2 * half_side / LONGEST_SIDE), max(1, min(flux.shape[:2]) // 8))
        side = min(2 * math.ceil(half_side / step), LONGEST_SIDE) + 1
        self.grid = grid = Grid.about(aim.oval.x, aim.oval.y, side, step).within(flux.shape)
        self.bands, radius = grid.cut(flux), aim.radius / step
        whole = np.ascontiguousarray(band_mean(self.bands))
        self.gaps, smooth = np.isnan(whole), smoothed(whole, 1.0)
        sky = outer_quantile(smooth[..., None], SKY_QUANTILE)[0]
        self.smooth, self.whole = np.fmax(smooth - sky, 0), whole - sky
        oval = Oval(*grid.on_grid(aim.oval.x, aim.oval.y), aim.oval.axis_ratio, aim.oval.angle)
        if not (aim.is_anchored or aim.is_multiple):  # the first look was a coarse one
            oval = centred(self.smooth, oval, max(CENTRE_REACH * radius, LEAST_RADIUS), rounds=CENTRE_ROUNDS)
        oval = oval._replace(
            x=min(max(oval.x, 0.0), grid.columns - 1.0), y=min(max(oval.y, 0.0), grid.rows - 1.0)
        )
        self.aim, self.height = (
            aim._replace(oval=oval, radius=radius),
            float(self.smooth[round(oval.y), round(oval.x)]),
        )
        self.noise = max(noise_of(smooth, 4), FAINTEST * self.height, 1e-12)
        self.peaks = peaks = find_peaks(self.smooth, self.noise)
        self.is_on_edge = (
            (np.minimum(peaks.x, peaks.y) < 2) | (peaks.x > grid.columns - 3) | (peaks.y > grid.rows - 3)
        )

    def paired(self, smooth: np.ndarray) -> np.ndarray:
        """The light that has a twin beyond the centre, which alone is surely the object's own."""
        x, y, *_ = self.aim.oval
        if not self.gaps.any():
            return symmetric_part(smooth, x, y)
        paired = symmetric_part(np.where(self.gaps, np.float32(1e12), smooth), x, y)
        return np.where(paired < 1e6, paired, np.float32(0))

    def of_peaks(self, is_chosen: np.ndarray) -> np.ndarray:
        """Which blocks slope down from the chosen peaks."""
        return np.append(is_chosen, False)[self.peaks.basins]


def outer_quantile(bands: np.ndarray, share: float) -> np.ndarray:
    """Of each band, in the half of the image that is furthest from its middle."""
    rows, columns, count = bands.shape
    step = 1 + max(rows, columns) // SKY_SAMPLE_SIDE
    sample = bands[::step, ::step]
    outer = inwards(*sample.shape[:2])[: sample.size // count // 2]
    values = np.sort(sample.reshape(-1, count).take(outer, axis=0).T)
    present = int(values[0].searchsorted(np.inf))
    return values[:, int(share * present)] if present else np.zeros(count, np.float32)
