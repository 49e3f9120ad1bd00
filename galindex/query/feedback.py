"""A search that is refined by examples and counter-examples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from galindex.errors import GalindexError
from galindex.neighbours.exact import Probe
from galindex.parallel.host import one_blas_thread
from galindex.query.queries import Query
from galindex.query.ranker import Ranker
from galindex.store.reader import Snapshot


class Hit(NamedTuple):
    """A galaxy to list, at a `distance` from the query, or after feedback from the nearest `example`."""

    row: int
    distance: float
    score: float | None = None
    example: Query | None = None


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

    def best(self, k: int | None, allowed: np.ndarray, limit: float) -> Iterator[Hit]:
        """The best k unmarked rows within `limit` of an example."""
        snapshot, allowed = self._snapshot, allowed.copy()
        marked = [snapshot.find_id(mark.record.id) for mark in self._marks if mark.indexed]
        allowed[[row for row in marked if row is not None]] = False
        if np.isfinite(limit):
            allowed &= self._within(limit)
        if not allowed.any():
            return
        with one_blas_thread():
            ranker = Ranker(snapshot, self._features, np.arange(len(self._marks)) < self._liked)
            rows = ranker.shortlist(allowed, k or len(allowed))
            scores, listed = ranker.scores(rows), 0
        for position in np.argsort(-scores, kind="stable"):
            gaps = np.subtract(self._vectors, snapshot.vectors[rows[position]], dtype=np.float64)
            distances = np.linalg.norm(gaps, axis=1)
            if distances.min() > 0:  # otherwise it is the picture of a mark
                example = int(distances[: self._liked].argmin())
                yield Hit(
                    int(rows[position]),
                    float(distances[example]),
                    float(scores[position]),
                    self._marks[example],
                )
                listed += 1
                if listed == k:
                    return

    def _within(self, limit: float) -> np.ndarray:
        near = np.zeros(len(self._snapshot.vectors), dtype=bool)
        for vector in self._vectors[: self._liked]:
            near[Probe(self._snapshot.space, vector).within(limit).rows] = True
        return near


def _distinct(marks: Sequence[Query]) -> dict[bytes, Query]:
    return {mark.features.tobytes(): mark for mark in marks}
