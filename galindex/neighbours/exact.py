"""Exact L2 search: FAISS narrows the field in float32, and float64 decides the order.

FAISS alone is not exact: its fast paths lose digits to cancellation and return ties in any order. So each
function here proves that no better row was left out before it trusts a shortlist. The shortlist comes from
an `IndexFlatL2`, or from the few rows that the sketches cannot rule out. A compiled loop scans those, unless
it would take longer to load than it saves.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import faiss
import numpy as np

from galindex.neighbours import flat
from galindex.neighbours.sketches import BOX_ROWS, Sketches
from galindex.parallel.threads import in_threads, thread_count

FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
FLOAT32_MAX = float(np.finfo(np.float32).max)
UNDERFLOW = 1e-30  # float32 rounds tiny squares by a fixed step, which no relative error covers
MAX_MAGNITUDE = 1e15  # of a value: squared and summed, it stays within float32
SPARE_CANDIDATES = 8
FLAT_VALUES = 1 << 21  # up to so many, one query is as fast through the whole index as through the sketches
BATCH_QUERIES = 24  # from here on, one matrix product beats a pruned scan per query
GATHER_SHARE = 1 / 32  # of the rows: measuring fewer than this directly beats scanning the sketches
BLOCK_VALUES = 1 << 24
RUNS_PER_THREAD = 24
WAVE_GROWTH = 12
MEASURED_SHARE = 10  # measuring more than one row in so many, the sketches lose to the whole index
COMPILED_K, GROUP_QUERIES, TRIAL_QUERIES = 256, 256, 2
LOADING_WORK, LOADING_CALLS = 4e10, 3  # multiplications in one search, or searches, that repay loading numba
_calls = itertools.count()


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
        flat: The `IndexFlatL2` over them; without it, one is made of each block in turn.
        sketches: What lets a single query skip most of them.
        names: What breaks a tie between rows; without it, the lower row comes first.
    """

    vectors: np.ndarray
    flat: faiss.IndexFlatL2 | None = None
    sketches: Sketches | None = None
    names: Callable[[np.ndarray], Sequence[str]] | None = None

    def ranked(self, rows: np.ndarray, distances: np.ndarray) -> Ranking:
        ranking = Ranking(rows, distances).take(np.lexsort((rows, distances)))
        if self.names and (ranking.distances[1:] == ranking.distances[:-1]).any():
            return ranking.take(np.lexsort((np.array(self.names(ranking.rows)), ranking.distances)))
        return ranking


class Probe:
    """One query, which can be ranked under any filter.

    Runs of sketches are visited in growing waves, the most promising first. Each wave lowers the limit that
    the k-th neighbour cannot exceed, and only rows whose sketches are within that limit are measured in full.
    """

    def __init__(self, space: Space, query: np.ndarray) -> None:
        self._space = space
        self._query = np.ascontiguousarray(query, dtype=np.float32)
        self._relative_error = _relative_error(len(query))

    def nearest(self, k: int, allowed: np.ndarray | None = None) -> Ranking:
        """The k nearest of the rows that `allowed` marks, or all of them if there are fewer."""
        space, size = self._space, k + SPARE_CANDIDATES
        is_flat_better = space.vectors.size <= FLAT_VALUES
        if not is_flat_better and _is_for_compiled(space, 1, k, allowed):
            if not (shortlist := _pruned(space, self._query[None], k, allowed)):
                is_flat_better = True
            elif shortlist.is_proven[0]:
                return self._settle(shortlist.rows[shortlist.rows >= 0]).take(slice(k))
        if space.flat is not None and is_flat_better and size < len(space.vectors):
            [rough], [rows] = flat.search(space.flat, self._query[None], size)
            found = self._settle(rows if allowed is None else rows[allowed[rows]]).take(slice(k))
            reach = found.distances[-1] if len(found.rows) == k else np.inf
            if rough[-1] > reach**2 + _flat_error(self._query, reach):
                return found
        return self._settle(self._candidates(k, np.inf, allowed)).take(slice(k))

    def within(self, radius: float, allowed: np.ndarray | None = None) -> Ranking:
        """Every allowed row at a distance of `radius` or less."""
        limit = min(radius, 1e18) ** 2 * (1 + self._relative_error) + UNDERFLOW
        ranking = self._settle(self._candidates(len(self._space.vectors) + 1, limit, allowed))
        return ranking.take(ranking.distances <= radius)

    def _candidates(self, k: int, limit: float, allowed: np.ndarray | None) -> np.ndarray:
        """Rows that include the k nearest allowed within the squared distance `limit`, and their ties."""
        sketches, total = self._space.sketches, len(self._space.vectors)
        if sketches is None or _are_few(total, allowed):
            rows = np.arange(total) if allowed is None else np.flatnonzero(allowed)
            rough = self._rough(rows)
            return rows[rough <= min(limit, self._kth(rough, k))]
        sketch = sketches.of(self._query[None])[0]
        # Rounding moves a sketch by a share of its own length, not of the distance.
        slack = 8 * FLOAT32_EPSILON * float(np.linalg.norm(sketch))
        starts, ends, bounds = sketches.runs(sketch)
        near, first, size = Ranking(np.empty(0, np.int64), np.empty(0, np.float32)), 0, 1
        while first < len(starts):
            bound = (np.sqrt(limit) + slack) ** 2 * (1 + self._relative_error)
            wave = first + np.flatnonzero(bounds[first : first + size] <= bound)
            scan = partial(self._scan, sketches, sketch, starts[wave], ends[wave], bound, allowed)
            shares = max(1, min(thread_count(), len(wave) // RUNS_PER_THREAD))
            scanned = in_threads(scan, [slice(share, None, shares) for share in range(shares)])
            near = Ranking(*map(np.concatenate, zip(near, *scanned, strict=True)))
            limit = min(limit, self._kth(near.distances, k))
            near, first, size = near.take(near.distances <= limit), first + size, size * WAVE_GROWTH
        return near.rows

    def _scan(
        self,
        sketches: Sketches,
        sketch: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        bound: float,
        allowed: np.ndarray | None,
        part: slice,
    ) -> Ranking:
        """The allowed rows of some runs whose sketches are within `bound`, with rough squared distances."""
        starts, ends = starts[part], ends[part]
        offsets = np.concatenate([[0], np.cumsum(ends - starts)])
        squared, query = np.empty(offsets[-1], dtype=np.float32), faiss.swig_ptr(sketch)
        for start, end, offset in zip(starts.tolist(), ends.tolist(), offsets.tolist(), strict=False):
            out, run = faiss.swig_ptr(squared[offset:]), faiss.swig_ptr(sketches.values[start:end])
            faiss.fvec_L2sqr_ny(out, query, run, len(sketch), end - start)  # type: ignore[attr-defined]
        hits = np.flatnonzero(squared <= np.float32(min(bound, FLOAT32_MAX)))
        positions = hits + np.repeat(starts - offsets[:-1], np.diff(np.searchsorted(hits, offsets)))
        # An altered file must not send FAISS beyond the vectors.
        rows = np.minimum(sketches.rows[positions], len(sketches.rows) - 1, dtype=np.int64)
        rows = rows if allowed is None else rows[allowed[rows]]
        return Ranking(rows, self._rough(rows))

    def _kth(self, rough: np.ndarray, k: int) -> float:
        """A squared distance that the k nearest of these rows, and their ties, cannot exceed."""
        if len(rough) < k:
            return np.inf
        return float(np.partition(rough, k - 1)[k - 1]) * (1 + 2 * self._relative_error) + UNDERFLOW

    def _rough(self, rows: np.ndarray) -> np.ndarray:
        """Squared distances in float32, summed from differences so that the error is relative."""
        squared = np.empty(len(rows), dtype=np.float32)
        pointers = map(faiss.swig_ptr, (squared, self._query, self._space.vectors, rows))
        with flat.using_threads(1):
            faiss.fvec_L2sqr_by_idx(*pointers, len(self._query), 1, len(rows))  # type: ignore[attr-defined]
        return squared

    def _settle(self, rows: np.ndarray) -> Ranking:
        step = max(1, BLOCK_VALUES // len(self._query))
        blocks = (rows[first : first + step] for first in range(0, len(rows) or 1, step))
        distances = [_distances(self._space.vectors[block], self._query) for block in blocks]
        return self._space.ranked(rows, np.concatenate(distances))


def nearest(space: Space, queries: np.ndarray, k: int, allowed: np.ndarray | None = None) -> Ranking:
    """The k nearest allowed rows for many queries, as two arrays with one row per query."""
    queries = np.ascontiguousarray(queries, dtype=np.float32)
    count = len(space.vectors) if allowed is None else int(np.count_nonzero(allowed))
    k = min(int(k), count)
    found = Ranking(np.zeros((len(queries), k), dtype=np.int64), np.zeros((len(queries), k)))
    unproven = np.full(len(queries), k > 0)
    if k and len(queries) >= BATCH_QUERIES:
        pruned = _is_for_compiled(space, len(queries), k, allowed) and _pruned(space, queries, k, allowed)
        rough, candidates = (
            (None, pruned.rows)
            if pruned
            else _shortlist(space, queries, min(k + SPARE_CANDIDATES, count), allowed)
        )
        candidates, exact = _settled(space.vectors, queries, candidates)
        found.rows[:], found.distances[:] = candidates[:, :k], exact[:, :k]
        if pruned:
            unproven = ~pruned.is_proven
        elif rough is not None:
            reach = exact[:, k - 1]
            unproven = (rough[:, -1] <= reach**2 + _flat_error(queries, reach)) & (
                candidates.shape[1] < count
            )
        if space.names:
            for tied in np.flatnonzero((exact[:, 1:] == exact[:, :-1])[:, :k].any(axis=1) & ~unproven):
                kept = candidates[tied] >= 0
                found.rows[tied], found.distances[tied] = space.ranked(
                    candidates[tied, kept], exact[tied, kept]
                ).take(slice(k))
    for number in np.flatnonzero(unproven):
        found.rows[number], found.distances[number] = Probe(space, queries[number]).nearest(k, allowed)
    return found


class _Pruned(NamedTuple):
    """Each query's k nearest and their ties, and then -1; unless so many tie that it is not proven."""

    rows: np.ndarray
    is_proven: np.ndarray


def _relative_error(width: int) -> float:
    """Of a squared distance that float32 sums from differences."""
    return (width + 4) * FLOAT32_EPSILON


def _are_few(total: int, allowed: np.ndarray | None) -> bool:
    """Whether measuring every allowed row beats scanning the sketches."""
    count = total if allowed is None else np.count_nonzero(allowed)
    return bool(count <= max(2 * BOX_ROWS, total * GATHER_SHARE))


def _is_for_compiled(space: Space, queries: int, k: int, allowed: np.ndarray | None) -> bool:
    if space.sketches is None or k > COMPILED_K or _are_few(len(space.vectors), allowed):
        return False
    return next(_calls) >= LOADING_CALLS or queries * space.vectors.size >= LOADING_WORK


def _pruned(space: Space, queries: np.ndarray, k: int, allowed: np.ndarray | None) -> _Pruned | None:
    """None if the sketches rule out too little, as when the variance is spread evenly."""
    from galindex.neighbours.pruned import home_boxes, search_group

    sketches, relative = space.sketches, _relative_error(queries.shape[1])
    assert sketches is not None
    own = sketches.of(queries[:, None])[:, 0]  # one by one, or BLAS would leave its threads spinning
    boxes, shape = sketches.all_boxes, (len(queries), k + SPARE_CANDIDATES)
    rows, squares = np.full(shape, -1), np.full(shape, np.inf, np.float32)
    shared = (
        space.vectors,
        (sketches.values, sketches.rows),
        tuple(boxes),
        np.empty(0, bool) if allowed is None else allowed,
    )

    def search(group: np.ndarray) -> bool:
        best, budget = (
            (rows[group], squares[group]),
            len(group) * (len(space.vectors) // MEASURED_SHARE + 40 * k),
        )
        if is_done := search_group(
            queries[group], own[group], *shared, (k, relative, UNDERFLOW, budget), best
        ):
            rows[group], squares[group] = best
        return is_done

    if not search(np.arange(min(len(queries), TRIAL_QUERIES))):
        return None
    if len(queries) > TRIAL_QUERIES:
        order = TRIAL_QUERIES + np.argsort(home_boxes(own[TRIAL_QUERIES:], boxes.low, boxes.high))
        groups = np.array_split(order, thread_count() * -(-len(order) // GROUP_QUERIES // thread_count()))
        if not all(in_threads(search, [*filter(len, groups)])):
            return None
    is_near = squares <= squares[:, k - 1, None] * np.float64(1 + 2 * relative) + UNDERFLOW
    return _Pruned(np.where(is_near, rows, -1)[:, : is_near.sum(axis=1).max()], ~is_near[:, -1])


def _settled(vectors: np.ndarray, queries: np.ndarray, candidates: np.ndarray) -> Ranking:
    """Each query's candidates in their exact order, with any -1 last."""
    step = max(1, (BLOCK_VALUES >> 7) // (candidates.shape[1] * queries.shape[1]))

    def settle(first: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.sort(candidates[first : first + step], axis=1)
        exact = np.where(rows < 0, np.inf, _distances(vectors[rows], queries[first : first + step, None]))
        order = np.argsort(exact, axis=1, kind="stable")
        return np.take_along_axis(rows, order, 1), np.take_along_axis(exact, order, 1)

    return Ranking(*map(np.concatenate, zip(*in_threads(settle, range(0, len(queries), step)), strict=True)))


def _shortlist(
    space: Space, queries: np.ndarray, size: int, allowed: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """FAISS's squared distances to the nearest rows of each query, and those rows."""
    if allowed is None and space.flat is not None:
        return flat.search(space.flat, queries, size)
    # An id selector would cost FAISS its matrix product, so the allowed rows are gathered in blocks.
    kept, found = np.arange(len(space.vectors)) if allowed is None else np.flatnonzero(allowed), []
    for block in np.array_split(kept, 1 + len(kept) * queries.shape[1] // BLOCK_VALUES):
        squared, rows = flat.search(flat.holding(space.vectors[block]), queries, min(size, len(block)))
        found.append((squared, block[rows]))
        if len(found) == 2:
            squared, rows = map(np.hstack, zip(*found, strict=True))
            best = np.argsort(squared, axis=1)[:, :size]
            found = [(np.take_along_axis(squared, best, 1), np.take_along_axis(rows, best, 1))]
    return found[0]


def _flat_error(queries: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
    """How far FAISS may misjudge a squared distance of reach². It expands the square, so length matters."""
    lengths = np.sqrt(np.square(queries, dtype=np.float64).sum(axis=-1))
    return (queries.shape[-1] + 4) * FLOAT32_EPSILON * (2 * lengths + reach) ** 2 + UNDERFLOW


def _distances(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    differences = np.subtract(vectors, query, dtype=np.float64)
    return np.sqrt(np.square(differences, out=differences).sum(axis=-1))
