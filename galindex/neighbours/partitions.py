"""Approximate neighbours for every row at a linear cost: each looks only in its own partition."""

from collections.abc import Iterator

import numpy as np

from galindex.neighbours import flat
from galindex.neighbours.axes import principal_axes
from galindex.neighbours.exact import Ranking

PARTITION_ROWS = 4096


def partitions(vectors: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows again and again, across a random mix of the directions in which they spread most."""
    if len(rows) <= PARTITION_ROWS:
        yield rows
        return
    leading = principal_axes(vectors[rows[:: 1 + len(rows) // PARTITION_ROWS]])[1][:, :8].astype(np.float32)
    coordinates, pending = vectors @ leading, [rows]
    while pending:
        partition = pending.pop()
        if len(partition) <= PARTITION_ROWS:
            yield partition
        else:
            along = coordinates[partition] @ rng.normal(size=coordinates.shape[1])
            pending += np.array_split(partition[np.argsort(along)], 2)


def neighbours_in(vectors: np.ndarray, partition: np.ndarray, asking: np.ndarray, k: int) -> Ranking:
    """For each of the partition's rows in `asking`, its k nearest others there, to float32's precision."""
    members = vectors[partition]
    centre = members.mean(axis=0)  # FAISS's rounding error grows with the vectors' length
    squared, found = flat.search(
        flat.holding(members - centre), vectors[asking] - centre, min(k + 1, len(partition))
    )
    return without_self(Ranking(partition[found], np.sqrt(np.maximum(squared, 0))), asking)


def without_self(found: Ranking, asking: np.ndarray) -> Ranking:
    """Drop each query's own row, or its last if copies have crowded the row out."""
    keep = found.rows != asking[:, None]
    keep[keep.all(axis=1), -1] = False
    shape = (len(asking), found.rows.shape[1] - 1)
    return Ranking(found.rows[keep].reshape(shape), found.distances[keep].reshape(shape))
