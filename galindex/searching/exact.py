"""Exact L2 search: FAISS narrows the field in float32, and float64 decides the order.

FAISS alone is not exact: its fast paths lose digits to cancellation and return ties in any order. So each
function here proves that no better row was left out before it trusts a shortlist.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

import faiss
import numpy as np

T = TypeVar("T")

FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
SPARE_CANDIDATES = 8
BATCH_QUERIES = 24  # from here on, one matrix product beats a pruned scan per query
GATHER_SHARE = 1 / 32  # of the rows: measuring fewer than this directly beats scanning the sketches
BLOCK_VALUES = 1 << 24
ROWS_PER_THREAD = 100_000
SAMPLE_STEP = 128


class Ranking(NamedTuple):
    """Row numbers and their Euclidean distances, nearest first."""

    rows: np.ndarray
    distances: np.ndarray

    def take(self, which: slice | np.ndarray) -> "Ranking":
        return Ranking(self.rows[which], self.distances[which])


@dataclass(frozen=True)
class Space:
    """Vectors to search.

    Attributes:
        vectors: C-contiguous float32, one row each.
        sketches: Shorter vectors whose distances never exceed the true ones, with `sketch` to make them.
        names: What breaks a tie between rows; without it, the lower row comes first.
    """

    vectors: np.ndarray
    sketches: np.ndarray | None = None
    sketch: Callable[[np.ndarray], np.ndarray] | None = None
    names: Callable[[np.ndarray], Sequence[str]] | None = None

    def ranked(self, rows: np.ndarray, distances: np.ndarray) -> Ranking:
        ranking = Ranking(rows, distances).take(np.lexsort((rows, distances)))
        if self.names and (ranking.distances[1:] == ranking.distances[:-1]).any():
            return ranking.take(np.lexsort((np.array(self.names(ranking.rows)), ranking.distances)))
        return ranking


class Probe:
    """One query. It can be ranked under several filters for the price of one scan.

    The scan gives a lower bound on every squared distance. Rows with low bounds give a limit that the k-th
    neighbour cannot exceed, and only rows whose bounds are under that limit are measured in full.
    """

    def __init__(self, space: Space, query: np.ndarray) -> None:
        self._space = space
        self._query = np.ascontiguousarray(query, dtype=np.float32)
        self._relative_error = (len(query) + 4) * FLOAT32_EPSILON
        # Every row within the squared distance `_reach`, whatever the filter.
        self._near, self._reach = Ranking(np.empty(0, np.int64), np.empty(0, np.float32)), -1.0

    def nearest(self, k: int, allowed: np.ndarray | None = None) -> Ranking:
        """The k nearest of the rows that `allowed` marks, or all of them if there are fewer."""
        near = self._known(allowed)
        if self._kth(near.distances, k) > self._reach:
            near = self._candidates(k, allowed)
        return self._settle(near.rows[near.distances <= self._kth(near.distances, k)]).take(slice(k))

    def within(self, radius: float, allowed: np.ndarray | None = None) -> Ranking:
        """Every allowed row at a distance of `radius` or less."""
        limit = min(radius, 1e18) ** 2 * (1 + self._relative_error)
        ranking = self._settle(self._measured(self._bound_for(limit), limit, allowed).rows)
        return ranking.take(ranking.distances <= radius)

    def _known(self, allowed: np.ndarray | None) -> Ranking:
        return self._near if allowed is None else self._near.take(allowed[self._near.rows])

    def _candidates(self, k: int, allowed: np.ndarray | None) -> Ranking:
        """Allowed rows that include the k nearest, with their rough squared distances."""
        total = len(self._space.vectors)
        count = total if allowed is None else np.count_nonzero(allowed)
        if count <= max(64 * k, total * GATHER_SHARE):
            rows = np.arange(total) if allowed is None else np.flatnonzero(allowed)
            return Ranking(rows, self._rough(rows))
        limit = self._kth(self._measured(self._promising(k, allowed), np.inf, allowed).distances, k)
        if count < 0.9 * total:
            return self._measured(self._bound_for(limit), limit, allowed)
        self._near, self._reach = self._measured(self._bound_for(limit), limit, None), limit
        return self._known(allowed)

    def _promising(self, k: int, allowed: np.ndarray | None) -> float:
        """A bound that at least k allowed rows are under, found from a sample to spare a sort of them all."""
        step = max(1, min(SAMPLE_STEP, len(self._bounds) // (256 * k)))
        sample = self._bounds[::step] if allowed is None else self._bounds[::step][allowed[::step]]
        return float(np.partition(sample, k)[k]) if len(sample) > k else np.inf

    def _bound_for(self, squared: float) -> float:
        """The highest bound that a row at this squared distance can have."""
        # Rounding moves a sketch by a share of its own length, not of the distance.
        slack = 8 * FLOAT32_EPSILON * float(np.linalg.norm(self._sketch))
        return (np.sqrt(squared) + slack) ** 2 * (1 + self._relative_error)

    def _measured(self, bound: float, limit: float, allowed: np.ndarray | None) -> Ranking:
        """Of the allowed rows under `bound`, those within `limit`, with their rough squared distances."""
        bounds = self._bounds

        def measure(part: slice) -> Ranking:
            under = bounds[part] <= np.float32(bound)
            rows = np.flatnonzero(under if allowed is None else under & allowed[part]) + part.start
            rough = self._rough(rows)
            return Ranking(rows, rough).take(rough <= limit)

        return Ranking(*map(np.concatenate, zip(*_in_parts(measure, len(bounds)), strict=True)))

    def _kth(self, rough: np.ndarray, k: int) -> float:
        """A squared distance that the k nearest of these rows, and their ties, cannot exceed."""
        if len(rough) < k:
            return np.inf
        return float(np.partition(rough, k - 1)[k - 1]) * (1 + 2 * self._relative_error) + 1e-30

    @cached_property
    def _sketch(self) -> np.ndarray:
        return self._space.sketch(self._query[None])[0] if self._space.sketch else self._query

    @cached_property
    def _bounds(self) -> np.ndarray:
        base = self._space.vectors if self._space.sketches is None else self._space.sketches
        bounds, sketch = np.empty(len(base), dtype=np.float32), self._sketch

        def scan(part: slice) -> None:
            pointers = map(faiss.swig_ptr, (bounds[part], sketch, base[part]))
            faiss.fvec_L2sqr_ny(*pointers, base.shape[1], len(base[part]))  # type: ignore[attr-defined]

        _in_parts(scan, len(base))
        return bounds

    def _rough(self, rows: np.ndarray) -> np.ndarray:
        """Squared distances in float32, summed from differences so that the error is relative."""
        squared = np.empty(len(rows), dtype=np.float32)
        pointers = map(faiss.swig_ptr, (squared, self._query, self._space.vectors, rows))
        # One query runs on one thread anyway, and waking the others costs milliseconds on a busy machine.
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        faiss.fvec_L2sqr_by_idx(*pointers, len(self._query), 1, len(rows))  # type: ignore[attr-defined]
        faiss.omp_set_num_threads(threads)
        return squared

    def _settle(self, rows: np.ndarray) -> Ranking:
        blocks = np.array_split(rows, 1 + len(rows) * len(self._query) // BLOCK_VALUES)
        distances = [_distances(self._space.vectors[block], self._query) for block in blocks]
        return self._space.ranked(rows, np.concatenate(distances))


def _in_parts(work: Callable[[slice], T], rows: int) -> list[T]:
    """Share a range of rows between as many threads as FAISS may use. It and NumPy release the GIL."""
    count = max(1, min(faiss.omp_get_max_threads(), rows // ROWS_PER_THREAD))
    first, *others = (slice(rows * part // count, rows * (part + 1) // count) for part in range(count))
    pending = [_helpers(os.getpid()).submit(work, part) for part in others]
    return [work(first), *(future.result() for future in pending)]


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(os.cpu_count())


def nearest(space: Space, queries: np.ndarray, k: int, allowed: np.ndarray | None = None) -> Ranking:
    """The k nearest allowed rows for many queries, as two arrays with one line per query."""
    queries = np.ascontiguousarray(queries, dtype=np.float32)
    count = len(space.vectors) if allowed is None else int(np.count_nonzero(allowed))
    k = min(int(k), count)
    found = Ranking(np.zeros((len(queries), k), dtype=np.int64), np.zeros((len(queries), k)))
    unproven = np.full(len(queries), k > 0)
    if k and len(queries) >= BATCH_QUERIES:
        candidates, rough = _shortlist(space.vectors, queries, min(k + SPARE_CANDIDATES, count), allowed)
        step = max(1, (BLOCK_VALUES >> 6) // (candidates.shape[1] * queries.shape[1]))
        exact = np.concatenate(
            [
                _distances(
                    space.vectors[candidates[first : first + step]], queries[first : first + step, None]
                )
                for first in range(0, len(queries), step)
            ]
        )
        order = np.lexsort((candidates, exact))
        candidates, exact = np.take_along_axis(candidates, order, 1), np.take_along_axis(exact, order, 1)
        found.rows[:], found.distances[:] = candidates[:, :k], exact[:, :k]
        # FAISS expands the square, so its error grows with the lengths of the two vectors.
        reach = exact[:, k - 1]
        error = (queries.shape[1] + 4) * FLOAT32_EPSILON * (2 * np.linalg.norm(queries, axis=1) + reach) ** 2
        unproven = (rough <= reach**2 + error) & (candidates.shape[1] < count)
        if space.names:
            for tied in np.flatnonzero((exact[:, 1:] == exact[:, :-1]).any(axis=1) & ~unproven):
                ranking = space.ranked(candidates[tied], exact[tied]).take(slice(k))
                found.rows[tied], found.distances[tied] = ranking
    for number in np.flatnonzero(unproven):
        found.rows[number], found.distances[number] = Probe(space, queries[number]).nearest(k, allowed)
    return found


def _shortlist(
    vectors: np.ndarray, queries: np.ndarray, size: int, allowed: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """FAISS's nearest rows for each query, and its squared distance to the last of them."""
    if allowed is None:
        squared, rows = faiss.knn(queries, vectors, size)
        return rows, squared[:, -1]
    # An id selector would cost FAISS its matrix product, so the allowed rows are gathered in blocks.
    heap = faiss.ResultHeap(len(queries), size)
    kept = np.flatnonzero(allowed)
    for block in np.array_split(kept, 1 + len(kept) * vectors.shape[1] // BLOCK_VALUES):
        squared, found = faiss.knn(queries, vectors[block], min(size, len(block)))
        heap.add_result(squared, block[found])
    heap.finalize()
    return heap.I, heap.D[:, -1]


def _distances(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    differences = np.subtract(vectors, query, dtype=np.float64)
    return np.sqrt(np.square(differences, out=differences).sum(axis=-1))
