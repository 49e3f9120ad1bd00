"""Relevance feedback: ranking galaxies by what sets the examples apart from the rest.

A Gaussian-process regression learns the marks (1 for an example, 0 for a counter-example), with a sample of
the collection as doubtful counter-examples. It learns twice: linearly on the searched vectors, to shortlist
from the whole index in one pass; then on all stored features, which keep what the labels' metric plays down.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from galindex.errors import GalindexError
from galindex.fitting.scaling import Scaling, fit_scaling
from galindex.searching.exact import Probe
from galindex.searching.fitted import fitted, searched_space
from galindex.searching.queries import Query
from galindex.storage.reader import Snapshot

BACKGROUND_ROWS = 500
SHORTLIST = 2000
BLOCK_ROWS = 4096
MARK_NOISE = 0.3
BACKGROUND_NOISE = 3.0
KERNEL_WIDTH = 1.0  # in mean squared distances between galaxies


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
                f"{bad[min(both)].name} is both wanted (as the query or by --like) and unwanted; drop one"
            )
        self._snapshot, self._marks, self._liked = snapshot, [*good.values(), *bad.values()], len(good)
        self._features = np.array([mark.features for mark in self._marks])
        self._vectors = fitted(snapshot).model.transform(self._features)

    def best(self, k: int | None, allowed: np.ndarray, limit: float) -> Iterator[tuple[int, float, float]]:
        """Row, distance to the nearest example and score of the best k unmarked rows within `limit`."""
        snapshot, allowed = self._snapshot, allowed.copy()
        marked = [snapshot.find_id(mark.name) for mark in self._marks if mark.indexed]
        allowed[[row for row in marked if row is not None]] = False
        if np.isfinite(limit):
            allowed &= self._within(limit)
        rows = np.flatnonzero(allowed)
        if not len(rows):
            return
        background = snapshot.cached("background", lambda: _background(snapshot))
        if k is not None and len(rows) > (size := SHORTLIST + 2 * k):
            promise = self._promise(background)[rows]
            rows = np.sort(rows[np.argpartition(-promise, size)[:size]])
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
            near[Probe(searched_space(self._snapshot), vector).within(limit).rows] = True
        return near

    def _promise(self, background: _Background) -> np.ndarray:
        """A linear score for every row."""
        known = np.concatenate([self._vectors, background.vectors]) - background.vectors.mean(axis=0)
        kernel = known @ known.T / (_mean_square_gap(background.vectors) * KERNEL_WIDTH / 2)
        return self._snapshot.vectors @ (self._weights(kernel) @ known).astype(np.float32)

    def _scores(self, rows: np.ndarray, background: _Background) -> np.ndarray:
        known = np.concatenate([background.scaling(self._features), background.features])
        width = KERNEL_WIDTH * _mean_square_gap(background.features)
        weights = self._weights(_gaussian(known, known, width))
        blocks = np.array_split(rows, 1 + len(rows) // BLOCK_ROWS)
        features = (background.scaling(self._snapshot.descriptors(block)) for block in blocks)
        return np.concatenate([_gaussian(block, known, width) @ weights for block in features])

    def _weights(self, kernel: np.ndarray) -> np.ndarray:
        position = np.arange(len(kernel))
        noise = np.where(position < len(self._marks), MARK_NOISE, BACKGROUND_NOISE)
        return np.linalg.solve(kernel + np.diag(noise), (position < self._liked).astype(float))


def _distinct(marks: Sequence[Query]) -> dict[bytes, Query]:
    return {mark.features.tobytes(): mark for mark in marks}


def _background(snapshot: Snapshot) -> _Background:
    present = np.flatnonzero(snapshot.present())
    rows = np.random.default_rng(0).choice(present, min(len(present), BACKGROUND_ROWS), replace=False)
    features = snapshot.descriptors(rows)
    # The user's own embeddings keep their geometry.
    found = fit_scaling(features, "robust") if snapshot.manifest.families else fit_scaling(features, "none")
    centre = found.centre if snapshot.manifest.families else features.mean(axis=0)
    scaling = Scaling(centre.astype(np.float32), found.spread.astype(np.float32), found.limit)
    return _Background(snapshot.vectors[rows].astype(np.float64), scaling(features), scaling)


def _mean_square_gap(points: np.ndarray) -> float:
    return 2 * float(points.var(axis=0, dtype=np.float64).sum()) or 1.0


def _gaussian(first: np.ndarray, second: np.ndarray, width: float) -> np.ndarray:
    squared = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.exp(-np.maximum(squared, 0) / width)
