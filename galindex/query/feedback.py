"""Relevance feedback: ranking galaxies by what sets the examples apart from the rest.

A Gaussian-process regression learns the marks (1 for an example, below 0 for a counter-example), with a
sample of the collection as doubtful zeros. It learns twice: linearly on the searched vectors, to shortlist
from the whole index in one pass; then on all stored features, which keep what the labels' metric plays down.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from galindex.errors import GalindexError
from galindex.model.rbf import rbf_kernel
from galindex.model.scaling import Scaling, fit_scaling
from galindex.neighbours.exact import Probe
from galindex.parallel.host import one_blas_thread
from galindex.query.queries import Query
from galindex.store.reader import Snapshot

BACKGROUND_ROWS = 500
SHORTLIST = 1500
PROBED_EXAMPLES, PROBED_NEIGHBOURS = 5, 100
BLOCK_ROWS = 4096
COUNTER_EXAMPLE = -0.3
MARK_NOISE, BACKGROUND_NOISE = 0.15, 2.0
KERNEL_WIDTH = 2.0  # in mean squared distances between galaxies


@dataclass(frozen=True)
class _Background:
    """A fixed sample of the collection, and the scaling of all stored features that it gives."""

    vectors: np.ndarray
    features: np.ndarray
    scaling: Scaling


class Feedback:
    def __init__(self, snapshot: Snapshot, liked: Sequence[Query], unliked: Sequence[Query]) -> None:
        good, bad = _distinct(liked), _distinct(unliked)
        if both := good.keys() & bad.keys():
            raise GalindexError(
                f"{bad[min(both)].record.id} is both wanted (as the query or by `like=`) and unwanted; "
                "drop one"
            )
        self._snapshot, self._marks, self._liked = snapshot, [*good.values(), *bad.values()], len(good)
        self._features = np.array([mark.features for mark in self._marks])
        self._vectors = snapshot.fitted.model.transform(self._features)

    def best(self, k: int | None, allowed: np.ndarray, limit: float) -> Iterator[tuple[int, float, float]]:
        """Row, distance to the nearest example and score of the best k unmarked rows within `limit`."""
        snapshot, allowed = self._snapshot, allowed.copy()
        marked = [snapshot.find_id(mark.record.id) for mark in self._marks if mark.indexed]
        allowed[[row for row in marked if row is not None]] = False
        if np.isfinite(limit):
            allowed &= self._within(limit)
        rows = np.flatnonzero(allowed)
        if not len(rows):
            return
        background = snapshot.cached("background", lambda: _background(snapshot))
        with one_blas_thread():
            if k is not None and len(rows) > SHORTLIST + 2 * k:
                rows = self._shortlist(allowed, SHORTLIST + 2 * k, background)
            scores, listed = self._scores(rows, background), 0
        for position in np.argsort(-scores, kind="stable"):
            gaps = np.subtract(self._vectors, snapshot.vectors[rows[position]], dtype=np.float64)
            distances = np.linalg.norm(gaps, axis=1)
            if distances.min() > 0:  # otherwise it is the picture of a mark
                yield int(rows[position]), float(distances[: self._liked].min()), float(scores[position])
                listed += 1
                if listed == k:
                    return

    def _within(self, limit: float) -> np.ndarray:
        near = np.zeros(len(self._snapshot.vectors), dtype=bool)
        for vector in self._vectors[: self._liked]:
            near[Probe(self._snapshot.space, vector).within(limit).rows] = True
        return near

    def _shortlist(self, allowed: np.ndarray, size: int, background: _Background) -> np.ndarray:
        """The best by a linear score; and as that favours extremes, the neighbours of some examples."""
        known = np.concatenate([self._vectors, background.vectors]) - background.vectors.mean(axis=0)
        kernel = 0.5 + known @ known.T / _mean_square_gap(background.vectors)
        promise = self._snapshot.vectors @ (self._weights(kernel) @ known).astype(np.float32)
        rows, space = np.flatnonzero(allowed), self._snapshot.space
        found = [rows[np.argpartition(-promise[rows], size)[:size]]]
        for example in self._vectors[: self._liked : math.ceil(self._liked / PROBED_EXAMPLES)]:
            found.append(Probe(space, example).nearest(PROBED_NEIGHBOURS, allowed).rows)
        return np.unique(np.concatenate(found))

    def _scores(self, rows: np.ndarray, background: _Background) -> np.ndarray:
        known = np.concatenate([background.scaling(self._features), background.features])
        gamma = 1 / (KERNEL_WIDTH * _mean_square_gap(background.features))
        weights = self._weights(rbf_kernel(known, known, gamma))
        blocks = np.array_split(rows, 1 + len(rows) // BLOCK_ROWS)
        features = (background.scaling(self._snapshot.descriptors(block)) for block in blocks)
        return np.concatenate([rbf_kernel(block, known, gamma) @ weights for block in features])

    def _weights(self, kernel: np.ndarray) -> np.ndarray:
        sizes = [self._liked, len(self._marks) - self._liked, len(kernel) - len(self._marks)]
        noise = np.repeat([MARK_NOISE, MARK_NOISE, BACKGROUND_NOISE], sizes)
        return np.linalg.solve(kernel + np.diag(noise), np.repeat([1, COUNTER_EXAMPLE, 0], sizes))


def _distinct(marks: Sequence[Query]) -> dict[bytes, Query]:
    return {mark.features.tobytes(): mark for mark in marks}


def _background(snapshot: Snapshot) -> _Background:
    present = np.flatnonzero(snapshot.present())
    rows = np.random.default_rng(0).choice(present, min(len(present), BACKGROUND_ROWS), replace=False)
    features = snapshot.descriptors(rows)
    found = fit_scaling(features, "robust")
    if not snapshot.manifest.pipeline.families:  # the user's own embeddings keep their geometry
        found = Scaling(found.centre, np.ones_like(found.spread))
    scaling = Scaling(found.centre.astype(np.float32), found.spread.astype(np.float32), found.limit)
    return _Background(snapshot.vectors[rows].astype(np.float64), scaling(features), scaling)


def _mean_square_gap(points: np.ndarray) -> float:
    return 2 * float(points.var(axis=0, dtype=np.float64).sum()) or 1.0
