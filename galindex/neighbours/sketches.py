"""Short stand-ins for the searched vectors, sorted into boxes so that a query can skip most of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

BOX_ROWS = 2048
FAR = 1e17  # beyond every sketch, and its square within float32


class Boxes(NamedTuple):
    """Runs of similar sketches: where each run starts (and the last ends), and its bounding box."""

    starts: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Sketches:
    """Two sketches are never further apart than their vectors.

    Attributes:
        values: The sketches of the rows that have been sorted, box by box, and then those of later rows.
        rows: The row number of each.
        of: Makes the sketches of vectors.
    """

    values: np.ndarray
    rows: np.ndarray
    boxes: Boxes
    of: Callable[[np.ndarray], np.ndarray]

    @cached_property
    def all_boxes(self) -> Boxes:
        """With runs of the later rows too, which could be anywhere, and so are visited last."""
        starts, low, high = self.boxes
        later = np.arange(starts[-1], len(self.values), BOX_ROWS)
        everywhere = np.full((len(later), low.shape[1]), FAR, np.float32)
        ends = np.minimum(later + BOX_ROWS, len(self.values))
        return Boxes(
            np.append(starts, ends), np.vstack([low, -everywhere]), np.vstack([high, 3 * everywhere])
        )

    def runs(self, sketch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The start, end and least possible squared distance of every run, the most promising first."""
        starts, low, high = self.all_boxes
        gaps, offsets = np.maximum(np.maximum(low - sketch, sketch - high), 0), (low + high) / 2 - sketch
        bounds = np.einsum("ij,ij->i", gaps, gaps)
        order = np.argsort(bounds + np.einsum("ij,ij->i", offsets, offsets))
        return starts[order], starts[order + 1], bounds[order]


def sort_into_boxes(sketches: np.ndarray) -> tuple[np.ndarray, Boxes]:
    """Halve the rows at the median of their widest coordinate, again and again. Returns their new order."""
    done: list[np.ndarray] = []
    low, high, pending = [], [], [np.arange(len(sketches))]
    while pending:
        rows = pending.pop()
        if len(rows) <= BOX_ROWS:
            done.append(np.sort(rows))
            members = sketches[done[-1]]
            low.append(members.min(axis=0))
            high.append(members.max(axis=0))
        else:
            widest = sketches[rows[:: len(rows) // 500]].std(axis=0).argmax()
            pending += np.array_split(rows[np.argpartition(sketches[rows, widest], len(rows) // 2)], 2)
    return np.concatenate(done), Boxes(np.cumsum([0, *map(len, done)]), np.array(low), np.array(high))
