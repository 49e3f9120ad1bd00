"""Parts of a frame, in its own pixels or in square blocks of them. NaN is a gap."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from galindex.features.stamp import blur

LEAST_SUPPORT = 0.05  # of a blur's weight


class Grid(NamedTuple):
    """`rows` by `columns` blocks of `step` pixels a side, from the frame's pixel (`left`, `top`)."""

    left: int
    top: int
    step: int
    rows: int
    columns: int

    @classmethod
    def about(cls, x: float, y: float, side: int, step: int = 1) -> "Grid":
        middle = (side * step - 1) / 2
        return cls(round(x - middle), round(y - middle), step, side, side)

    def within(self, shape: tuple[int, ...]) -> "Grid":
        """Without the blocks that a frame does not fill."""
        left, top = (start % self.step if start < 0 else start for start in self[:2])
        rows = (min(shape[0], self.top + self.rows * self.step) - top) // self.step
        columns = (min(shape[1], self.left + self.columns * self.step) - left) // self.step
        return Grid(left, top, self.step, max(rows, 0), max(columns, 0))

    def part(self, inner: "Grid") -> "Grid":
        """A grid on this one's blocks, as a grid on the frame."""
        return Grid(
            self.left + inner.left * self.step, self.top + inner.top * self.step, self.step, *inner[3:]
        )

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[
            self.top : self.top + self.rows * self.step, self.left : self.left + self.columns * self.step
        ]

    def in_frame(self, x: float, y: float) -> tuple[float, float]:
        return self.left + (x + 0.5) * self.step - 0.5, self.top + (y + 0.5) * self.step - 0.5

    def on_grid(self, x: float, y: float) -> tuple[float, float]:
        return (x - self.left + 0.5) / self.step - 0.5, (y - self.top + 0.5) / self.step - 0.5

    def cut(self, image: np.ndarray, beyond: float = math.nan) -> np.ndarray:
        """A new image of the blocks' means."""
        inside, bands = self.within(image.shape), image.shape[2:]
        part = image[inside.window]
        if self.step > 1 and part.size:
            part = cv2.resize(part, (inside.columns, inside.rows), interpolation=cv2.INTER_AREA)
        if inside == self:
            return part.reshape(*self[3:], *bands).copy()
        whole = np.full((*self[3:], *bands), beyond, image.dtype)
        if part.size:
            top, left = (inside.top - self.top) // self.step, (inside.left - self.left) // self.step
            whole[top : top + inside.rows, left : left + inside.columns] = part.reshape(*inside[3:], *bands)
        return whole


def smoothed(image: np.ndarray, sigma: float) -> np.ndarray:
    """A blur that passes over gaps, and leaves only the inside of a wide one."""
    gaps = np.isnan(image)
    if not gaps.any():
        return blur(image, sigma)
    weight = blur(np.subtract(1, gaps, dtype=np.float32), sigma)
    weight[weight < LEAST_SUPPORT] = np.nan
    return blur(np.where(gaps, np.float32(0), image), sigma) / weight
