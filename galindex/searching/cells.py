"""Approximate neighbours for every row at a cost that grows linearly: each looks only in its own cell."""

from collections.abc import Iterator

import faiss
import numpy as np

from galindex.fitting.metric import principal_axes
from galindex.searching.exact import Ranking

CELL_ROWS = 4096


def cells(vectors: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows again and again, across a random mix of the directions in which they spread most."""
    if len(rows) <= CELL_ROWS:
        yield rows
        return
    leading = principal_axes(vectors[rows[:: 1 + len(rows) // CELL_ROWS]])[1][:, :8].astype(np.float32)
    coordinates, pending = vectors @ leading, [rows]
    while pending:
        cell = pending.pop()
        if len(cell) <= CELL_ROWS:
            yield cell
        else:
            along = coordinates[cell] @ rng.normal(size=coordinates.shape[1])
            pending += np.array_split(cell[np.argsort(along)], 2)


def neighbours_in(vectors: np.ndarray, cell: np.ndarray, asking: np.ndarray, k: int) -> Ranking:
    """For each of the cell's rows in `asking`, its k nearest others in the cell, to float32's precision."""
    members = vectors[cell]
    centre = members.mean(axis=0)  # FAISS's rounding error grows with the vectors' length
    squared, found = faiss.knn(vectors[asking] - centre, members - centre, min(k + 1, len(cell)))
    return without_self(Ranking(cell[found], np.sqrt(np.maximum(squared, 0))), asking)


def without_self(found: Ranking, asking: np.ndarray) -> Ranking:
    """Drop each line's own row, or its last if copies have crowded the row out."""
    keep = found.rows != asking[:, None]
    keep[keep.all(axis=1), -1] = False
    shape = (len(asking), found.rows.shape[1] - 1)
    return Ranking(found.rows[keep].reshape(shape), found.distances[keep].reshape(shape))
