"""A map of the collection on which look-alikes lie together.

It starts from the two principal axes that `build` found, so an ingest does not turn it. Then each galaxy is
pulled towards its neighbours and pushed from random others, as in UMAP, so a step costs the same for each
galaxy however many there are.
"""

from functools import lru_cache

import numpy as np

from galindex.errors import whole_number
from galindex.explore.browsing import lots, lowest
from galindex.neighbours.partitions import PARTITION_ROWS, neighbours_in, partitions
from galindex.query.search import passing_rows
from galindex.results import GalaxyMap
from galindex.store.reader import Reader

NEIGHBOURS = 10
CUTS = 3
STEPS = 200
PUSHES = 5
PUSH_STRENGTH = 4.0


class _Sample(bytes):
    """Stands for the vectors to lay out. A row's vector changes only with the file's name."""

    vectors: np.ndarray
    axes: np.ndarray


def draw_map(reader: Reader, count: int, where: str | None, seed: int) -> GalaxyMap:
    count, seed = whole_number(count, "count"), whole_number(seed, "seed", 0)
    with reader.snapshot() as snapshot:
        passing = passing_rows(snapshot, where)
        rows = np.sort(passing[lowest(lots(snapshot, passing, seed), count)])
        sample = _Sample(snapshot.manifest.searched_files.name.encode() + rows.tobytes())
        sample.vectors, sample.axes = snapshot.vectors[rows], snapshot.fitted.geometry.axes[:, :2]
        ids, labels, classes = (snapshot.texts(name, rows) for name in ("id", "label", "trait_class"))
        ra, dec = (np.ma.masked_invalid(snapshot.column(name)[rows]).tolist() for name in ("ra", "dec"))
    x, y = _layout(sample, seed).T.copy()
    return GalaxyMap(len(passing), [*map(str, ids)], labels, x, y, ra, dec, classes)


@lru_cache(maxsize=3)  # a new label moves nothing
def _layout(sample: _Sample, seed: int) -> np.ndarray:
    vectors, rng = sample.vectors, np.random.default_rng(seed)
    if len(vectors) < 2:
        return np.full((len(vectors), 2), 0.5)
    # Points are complex numbers, which halves the indexing.
    points = (vectors - vectors.mean(axis=0)) @ sample.axes @ np.array([1, 1j])[: sample.axes.shape[1]]
    points = points * (5 / (points.std() or 1)) + rng.normal(0, 0.01, 2 * len(points)).view(complex)
    start, points = points, _relaxed(points.astype(np.complex64), _neighbours(vectors, rng), rng)
    points *= np.exp(1j * np.angle(np.vdot(points, start)))  # undoes any drift in rotation
    plane = np.column_stack([points.real, points.imag]).astype(np.float64)
    low, high = plane.min(axis=0), plane.max(axis=0)
    return np.clip((plane - (low + high) / 2) / (high - low).max() + 0.5, 0, 1)


def _neighbours(vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Neighbours from several ways of cutting the partitions, so that no cut shows on the map."""
    rows, found = np.arange(len(vectors)), []
    for _ in range(1 if len(rows) <= PARTITION_ROWS else CUTS):
        found.append(np.zeros((len(rows), min(NEIGHBOURS, len(rows) - 1)), dtype=np.intp))
        for partition in partitions(vectors, rows, rng):
            found[-1][partition] = neighbours_in(vectors, partition, partition, NEIGHBOURS).rows
    return np.array(found).transpose(0, 2, 1)


def _relaxed(points: np.ndarray, neighbours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    for step in range(STEPS):
        others = neighbours[step % len(neighbours)]
        gaps = points[others] - points
        pulls = gaps / (1 + np.abs(gaps) ** 2)
        move = pulls.sum(axis=0)
        np.subtract.at(move, others.ravel(), pulls.ravel())
        gaps = points[rng.integers(len(points), size=(PUSHES, len(points)))] - points
        squared = np.abs(gaps) ** 2
        move -= PUSH_STRENGTH * len(others) / PUSHES * (gaps / ((0.1 + squared) * (1 + squared))).sum(axis=0)
        points = points + 0.3 * (1 - step / STEPS) * move
    return points
