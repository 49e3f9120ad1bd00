"""Finding copies of one image among many vectors, without comparing every pair."""

from collections.abc import Iterator

import numpy as np

from galindex.searching.exact import Space, nearest
from galindex.searching.geometry import principal_axes

CELL_ROWS = 4096
ROUNDS = 3
NEIGHBOURS = 4
# A copy is much nearer than the other galaxies around it, and than neighbours usually are.
COPY_SHARE = 0.35


def near_copies(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of rows that hold the same picture, each once with the lower row first, and their distances.

    Equal vectors are always found. Nearly equal ones are sought within cells of similar vectors, cut in
    several ways, so a pair is missed only if every cut parts it.
    """
    as_bytes = np.ascontiguousarray(vectors).view(f"V{vectors.shape[1] * vectors.itemsize}").ravel()
    _, distinct, original = np.unique(as_bytes, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(distinct[original] != np.arange(len(vectors)))
    found = [np.column_stack([distinct[original][repeats], repeats, np.zeros(len(repeats))])]
    rng = np.random.default_rng(0)
    for _ in range(1 if len(distinct) <= CELL_ROWS else ROUNDS):
        for cell in _cells(vectors, np.sort(distinct), rng):
            if len(cell) > 2 * NEIGHBOURS:
                rows, distances = nearest(Space(vectors[cell]), vectors[cell], 2 * NEIGHBOURS + 1)
                around = np.minimum(distances[:, -1], np.median(distances[:, -1]))
                line, rank = np.nonzero(distances[:, 1:-1] < COPY_SHARE * around[:, None])
                ends = np.sort([cell[line], cell[rows[line, rank + 1]]], axis=0)
                found.append(np.column_stack([*ends, distances[line, rank + 1]]))
    pairs = np.unique(np.concatenate(found), axis=0)
    return pairs[:, 0].astype(np.int64), pairs[:, 1].astype(np.int64), pairs[:, 2]


def _cells(vectors: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows again and again, across a random mix of the directions in which they spread most."""
    leading = principal_axes(vectors[rows[:: 1 + len(rows) // CELL_ROWS]])[1][:, :8].astype(np.float32)
    coordinates, pending = vectors @ leading, [rows]
    while pending:
        cell = pending.pop()
        if len(cell) <= CELL_ROWS:
            yield cell
        else:
            along = coordinates[cell] @ rng.normal(size=coordinates.shape[1])
            pending += np.array_split(cell[np.argsort(along)], 2)
