"""Answering queries: the neighbours, the vote, and whether the type can be trusted."""

import math
import numbers
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from galindex.errors import BadImageError, GalindexError
from galindex.results import Classification, Neighbour, SearchResult
from galindex.searching import sky
from galindex.searching.exact import BATCH_QUERIES, Probe, Ranking, nearest
from galindex.searching.fitted import fitted, searched_space
from galindex.searching.queries import Query, galaxy_at, is_galaxy_index
from galindex.searching.vote import DEFAULT_K
from galindex.storage.reader import Snapshot

SPARE_NEIGHBOURS = 2  # for the query itself and a copy


def checked_k(k: int) -> int:
    if isinstance(k, bool) or not isinstance(k, numbers.Integral) or k < 1:
        raise GalindexError(f"k is {k!r}; it must be a whole number, 1 or more")
    return int(k)


@dataclass(frozen=True)
class Request:
    """What to list for each query. `Index.search` explains the fields."""

    k: int | None = None
    max_distance: float | None = None
    where: str | None = None
    exclude_within: float | None = None
    class_first: bool = False

    def __post_init__(self) -> None:
        checked_k(self.voters)
        for name in ("max_distance", "exclude_within"):
            value = getattr(self, name)
            if value is not None and (math.isnan(value) or value < 0):
                raise GalindexError(f"{name} is {value}; it must be 0 or more")

    @property
    def voters(self) -> int:
        return DEFAULT_K if self.k is None else self.k


def allowed_rows(snapshot: Snapshot, where: str | None = None) -> np.ndarray | None:
    """For each row number, whether it holds a galaxy that passes the filter; None if all do."""
    if where is None:
        return snapshot.present() if snapshot.manifest.count < snapshot.manifest.rows else None

    def compute() -> np.ndarray:
        from galindex.tables.where import matching

        names = {*snapshot.manifest.columns, "id", "label"}
        return matching(where, snapshot.column, names, labels=snapshot.manifest.classes) & snapshot.present()

    return snapshot.cached(("where", where), compute)


def check_comparable(snapshot: Snapshot, query: Query) -> None:
    if query.kind and not query.indexed and is_galaxy_index(snapshot.manifest):  # noqa: SIM102
        if refusal := fitted(snapshot).refusal(query.kind):
            raise BadImageError(query.name, refusal)


class Inquiry:
    """One query against one snapshot."""

    def __init__(
        self, snapshot: Snapshot, query: Query, vector: np.ndarray, request: Request, known: Ranking | None
    ) -> None:
        self._snapshot, self._query, self._request = snapshot, query, request
        self._probe = Probe(searched_space(snapshot), vector)
        self._left_out = left_out_rows(snapshot, query, request.exclude_within)
        self._present = allowed_rows(snapshot)
        wanted = request.voters + SPARE_NEIGHBOURS + len(self._left_out)
        self._overall = self._probe.nearest(wanted, self._present) if known is None else known

    def classification(self) -> Classification:
        snapshot, query = self._snapshot, self._query
        voters, labels = self.voters()
        votes = dict(Counter(labels).most_common())  # equal counts stay in order of their nearest member
        winner = next(iter(votes), None)
        model, closest = fitted(snapshot), self._nearest(1, self._present)
        if model.model.svm and winner:
            from galindex.fitting.svm import predict

            winner = str(predict(model.model.svm, model.model.scaled(query.features[None]))[0])
        unusual, withheld = False, None
        if is_galaxy_index(snapshot.manifest) and len(closest.rows):
            unusual = model.geometry.is_remote(closest.distances[0], snapshot.manifest.count)
            is_indexed_copy = closest.distances[0] == 0 and len(voters.rows) and self._is_labelled(closest)
            if winner and query.kind and "," not in query.kind and model.uses_colour:
                withheld = "it has one band, and the index's types rest on colour"
            elif winner and not is_indexed_copy:  # noqa: SIM102
                if model.geometry.is_remote(voters.distances[0], snapshot.manifest.labelled):
                    withheld = "no labelled galaxy in the index is like it"
        winner = None if withheld else winner
        confidence = votes.get(winner, 0) / len(labels) if winner else None
        return Classification(query.name, winner, confidence, votes, unusual, withheld, query.quality)

    def result(self) -> SearchResult:
        verdict, request = self.classification(), self._request
        allowed = allowed_rows(self._snapshot, request.where)
        groups = [allowed]
        if request.class_first and verdict.type:
            same = self._snapshot.column("label") == verdict.type.encode()
            groups = [
                (self._snapshot.present() if allowed is None else allowed) & part for part in (same, ~same)
            ]
        found = [pair for group in groups for pair in zip(*self._listed(group), strict=True)]
        neighbours = [
            Neighbour(**vars(galaxy_at(self._snapshot, row)), distance=float(distance))
            for row, distance in found[: request.k if request.max_distance is not None else request.voters]
        ]
        return SearchResult(**vars(verdict), neighbours=neighbours, preview=self._query.preview)

    def voters(self) -> tuple[Ranking, list[str]]:
        """The nearest labelled galaxies and their labels. The query's own picture never votes."""
        snapshot, k = self._snapshot, self._request.voters
        if not snapshot.manifest.classes:
            return self._overall.take(slice(0)), []
        everyone = snapshot.manifest.labelled == snapshot.manifest.count
        allowed, copies = self._present if everyone else snapshot.labelled(), 0
        while True:
            ranking = self._nearest(k + copies, allowed)
            records = [snapshot.record(row) for row in ranking.rows]
            other = np.array([not r.content or r.content != self._query.content for r in records], dtype=bool)
            if np.count_nonzero(other) >= k or len(records) < k + copies:
                labels = [str(record.label) for record, votes in zip(records, other, strict=True) if votes]
                return ranking.take(other).take(slice(k)), labels[:k]
            copies = 2 * copies + 1

    def _is_labelled(self, ranking: Ranking) -> bool:
        return self._snapshot.record(ranking.rows[0]).label is not None

    def _listed(self, allowed: np.ndarray | None) -> Ranking:
        limit = self._request.max_distance
        if limit is not None and self._request.k is None:
            return self._without_left_out(self._probe.within(limit, allowed))
        ranking = self._nearest(self._request.voters, allowed)
        return ranking if limit is None else ranking.take(ranking.distances <= limit)

    def _nearest(self, k: int, allowed: np.ndarray | None) -> Ranking:
        ranking = self._without_left_out(self._overall)
        if allowed is not None:
            ranking = ranking.take(allowed[ranking.rows])
        if len(ranking.rows) < k:
            ranking = self._without_left_out(self._probe.nearest(k + len(self._left_out), allowed))
        return ranking.take(slice(k))

    def _without_left_out(self, ranking: Ranking) -> Ranking:
        return ranking.take(~np.isin(ranking.rows, self._left_out)) if len(self._left_out) else ranking


def left_out_rows(snapshot: Snapshot, query: Query, arcsec: float | None) -> np.ndarray:
    """The query's own row, if it was asked for by id, and the rows within `arcsec` of it on the sky."""
    own = snapshot.find_id(query.name) if query.indexed else None
    rows = np.array([] if own is None else [own], dtype=np.int64)
    if arcsec is None:
        return rows
    if query.ra is None or query.dec is None:
        raise BadImageError(query.name, "it has no sky position, so nothing near it can be left out")
    return np.union1d(rows, sky.separations(snapshot, query.ra, query.dec, arcsec)[0])


def inquiries(snapshot: Snapshot, queries: Sequence[Query], request: Request) -> Iterator[Inquiry]:
    """Prepare comparable queries; many share one matrix product."""
    if not queries:
        return
    vectors = fitted(snapshot).model.transform(np.array([query.features for query in queries]))
    found = None
    if len(queries) >= BATCH_QUERIES:
        k = request.voters + SPARE_NEIGHBOURS
        found = nearest(searched_space(snapshot), vectors, k, allowed_rows(snapshot))
    for number, query in enumerate(queries):
        known = found and Ranking(found.rows[number], found.distances[number])
        yield Inquiry(snapshot, query, vectors[number], request, known)
