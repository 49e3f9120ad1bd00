"""Finding copies of one image among many vectors, without comparing every pair."""

import numpy as np

from galindex.neighbours.partitions import PARTITION_ROWS, neighbours_in, partitions

ROUNDS = 3
NEIGHBOURS = 8
# A copy is much nearer than the other galaxies around it, and than neighbours usually are.
COPY_SHARE = 0.35


def near_copies(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of rows that hold the same picture, each once with the lower row first, and their distances.

    Equal vectors are always found. Nearly equal ones are sought within partitions of similar vectors, cut in
    several ways, so a pair is missed only if every cut parts it.
    """
    as_bytes = np.ascontiguousarray(vectors).view(f"V{vectors.shape[1] * vectors.itemsize}").ravel()
    _, distinct, original = np.unique(as_bytes, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(distinct[original] != np.arange(len(vectors)))
    found = [np.column_stack([distinct[original][repeats], repeats])]
    rng = np.random.default_rng(0)
    for _ in range(1 if len(distinct) <= PARTITION_ROWS else ROUNDS):
        for partition in partitions(vectors, np.sort(distinct), rng):
            if len(partition) > NEIGHBOURS:
                rows, distances = neighbours_in(vectors, partition, partition, NEIGHBOURS)
                around = np.minimum(distances[:, -1], np.median(distances[:, -1]))
                member, rank = np.nonzero(distances < COPY_SHARE * around[:, None])
                found.append(np.sort(np.column_stack([partition[member], rows[member, rank]]), axis=1))
    first, second = np.unique(np.concatenate(found), axis=0).T
    gaps = np.subtract(vectors[first], vectors[second], dtype=np.float64)
    return first, second, np.linalg.norm(gaps, axis=1)
