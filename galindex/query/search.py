"""Answering queries: the neighbours, the vote, and whether the type can be trusted."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from galindex.catalogues.abbreviation import abbreviated
from galindex.errors import BadImageError, GalindexError, whole_number
from galindex.inputs.options import SearchOptions
from galindex.model.classifier import DEFAULT_K, suited_voters
from galindex.neighbours.exact import BATCH_QUERIES, GATHER_SHARE, Probe, Ranking, nearest
from galindex.query import sky
from galindex.query.doubts import doubt
from galindex.query.explain import explanation
from galindex.query.feedback import Feedback, Hit
from galindex.query.queries import Query, galaxy_at, quality_of
from galindex.results import Classification, Galaxies, Neighbour, SearchResult
from galindex.store.reader import Snapshot

SPARE_NEIGHBOURS = 2  # for the query itself and a copy
KEPT_BALLOTS = 100_000


@dataclass(frozen=True)
class Request:
    """What to list for each query: the user's options, with their examples made into queries."""

    options: SearchOptions
    like: Sequence[Query] = ()
    unlike: Sequence[Query] = ()

    def __post_init__(self) -> None:
        whole_number(self.voters, "k")
        if self.options.get("count") is not None:
            whole_number(self.depth, "count")
        for name in ("max_distance", "exclude_within"):
            value: Any = self.options.get(name)
            if value is not None and (math.isnan(value) or value < 0):
                raise GalindexError(f"{name} is {value}; it must be 0 or more")

    @property
    def voters(self) -> int:
        return DEFAULT_K if (k := self.options.get("k")) is None else k

    @property
    def depth(self) -> int:
        """How many to list, if no distance limits them."""
        return self.voters if (count := self.options.get("count")) is None else count

    @property
    def is_by_trait(self) -> bool:
        trait = self.options.get("trait")
        return isinstance(trait, str) or (trait is not None and len(trait) > 0)

    @property
    def listed(self) -> int | None:
        """How many neighbours to list; None for all within `max_distance`."""
        is_counted = any(self.options.get(name) is not None for name in ("k", "count"))
        return self.depth if is_counted or self.options.get("max_distance") is None else None


def allowed_rows(snapshot: Snapshot, where: str | None = None) -> np.ndarray | None:
    """For each row number, whether it holds a galaxy that passes the filter; None if all do."""
    if where is None:
        return snapshot.present() if snapshot.manifest.count < snapshot.manifest.rows else None

    def compute() -> np.ndarray:
        from galindex.catalogues.where import matching

        names = snapshot.manifest.filterable
        return matching(where, snapshot.column, names, labels=snapshot.manifest.classes) & snapshot.present()

    return snapshot.cached(("where", where), compute)


def passing_rows(snapshot: Snapshot, where: str | None) -> np.ndarray:
    """The row numbers of the galaxies that pass the filter."""
    allowed = allowed_rows(snapshot, where)
    return np.arange(snapshot.manifest.rows) if allowed is None else np.flatnonzero(allowed)


def check_comparable(snapshot: Snapshot, query: Query) -> None:
    is_new_image = query.record.kind and not query.indexed and snapshot.manifest.pipeline.is_galaxy
    if is_new_image and (refusal := snapshot.fitted.refusal(query.record.kind)):
        raise BadImageError(query.record.id, refusal)


class Inquiry:
    """One query against one snapshot. A batch may have found its nearest, and its nearest labelled."""

    def __init__(
        self, snapshot: Snapshot, query: Query, vector: np.ndarray, request: Request, known: Sequence[Ranking]
    ) -> None:
        self._snapshot, self.query, self._request = snapshot, query, request
        self._probe = Probe(snapshot.space, vector)
        self._left_out = left_out_rows(snapshot, query, request.options.get("exclude_within"))
        self._present = allowed_rows(snapshot)
        wanted = max(request.voters, request.depth) + SPARE_NEIGHBOURS + len(self._left_out)
        if (where := request.options.get("where")) and (allowed := allowed_rows(snapshot, where)) is not None:
            # One deeper search serves both the vote and a broad filter.
            passing = np.count_nonzero(allowed) / len(allowed)
            wanted = int(2 * wanted / passing) if passing > GATHER_SHARE else wanted
        self._overall = known[0] if known else self._probe.nearest(wanted, self._present)
        self._labelled = known[-1] if known else self._overall

    def classification(self) -> Classification:
        snapshot, query = self._snapshot, self.query
        voters, labels = self.voters()
        model, closest, winner = snapshot.fitted, self._nearest(1, self._present), None
        if labels:
            names = snapshot.cached("classes", lambda: np.array(sorted(snapshot.manifest.classes)))
            classes = np.searchsorted(names, [labels])
            if self._request.options.get("k") is None:
                classes = suited_voters(classes, class_sizes(snapshot, names))
                labels = labels[: np.count_nonzero(classes >= 0)]
            winner = str(names[model.model.types(query.features[None], classes, names)[0]])
        votes = dict(Counter(labels).most_common())  # equal counts stay in order of their nearest member
        unusual, withheld = False, None
        if snapshot.manifest.pipeline.is_galaxy and len(closest.rows):
            unusual = model.geometry.is_remote(closest.distances[0], snapshot.manifest.count)
            withheld = doubt(snapshot, query, winner, closest, voters.take(slice(len(labels))))
        record, winner = query.record, None if withheld else winner
        confidence = votes.get(winner, 0) / len(labels) if winner else None
        return Classification(
            record.id,
            winner,
            confidence,
            votes,
            unusual,
            withheld,
            quality_of(record),
            ra=record.ra,
            dec=record.dec,
            traits=record.traits or {},
            preview=query.preview,
        )

    def result(self) -> SearchResult:
        verdict, request, snapshot = self.classification(), self._request, self._snapshot
        allowed = allowed_rows(snapshot, request.options.get("where"))
        groups = [allowed]
        if request.options.get("class_first") and verdict.type:
            same = snapshot.column("label") == abbreviated(verdict.type.encode())
            groups = [(snapshot.present() if allowed is None else allowed) & part for part in (same, ~same)]
        found = [hit for group in groups for hit in self._listed(group)][: request.listed]
        neighbours = [
            Neighbour(
                **vars(galaxy_at(snapshot, row)),
                distance=distance,
                score=score,
                example=example and example.record.id,
            )
            for row, distance, score, example in found
        ]
        if request.options.get("explain"):
            for rank, hit in enumerate(found):
                alike, unlike = explanation(snapshot, (hit.example or self.query).features, hit.row)
                neighbours[rank] = replace(neighbours[rank], alike=alike, unlike=unlike)
        return SearchResult(**vars(verdict), neighbours=Galaxies(neighbours))

    def voters(self) -> tuple[Ranking, list[str]]:
        """The nearest labelled galaxies and their labels. The query's own picture never votes."""
        snapshot, k = self._snapshot, self._request.voters
        if not snapshot.manifest.classes:
            return self._overall.take(slice(0)), []
        everyone = snapshot.manifest.labelled == snapshot.manifest.count
        allowed, copies = self._present if everyone else snapshot.labelled(), 0
        while True:
            ranking = self._nearest(k + copies, allowed, self._labelled)
            records = _ballots(snapshot, ranking.rows.tolist())
            other = np.array(
                [not r.content or r.content != self.query.record.content for r in records], dtype=bool
            )
            if np.count_nonzero(other) >= k or len(records) < k + copies:
                labels = [str(record.label) for record, votes in zip(records, other, strict=True) if votes]
                return ranking.take(other).take(slice(k)), labels[:k]
            copies = 2 * copies + 1

    def _listed(self, allowed: np.ndarray | None) -> list[Hit]:
        request = self._request
        limit = math.inf if (furthest := request.options.get("max_distance")) is None else furthest
        if request.like or request.unlike:
            allowed = (self._snapshot.present() if allowed is None else allowed).copy()
            allowed[self._left_out] = False
            feedback = Feedback(self._snapshot, [self.query, *request.like], request.unlike)
            return [*feedback.best(request.listed, allowed, limit)]
        if request.listed is None:
            ranking = self._without_left_out(self._probe.within(limit, allowed))
        else:
            ranking = self._nearest(request.listed, allowed)
        return [Hit(row, float(far)) for row, far in zip(*ranking, strict=True) if far <= limit]

    def _nearest(self, k: int, allowed: np.ndarray | None, known: Ranking | None = None) -> Ranking:
        ranking = self._without_left_out(known or self._overall)
        if allowed is not None:
            ranking = ranking.take(allowed[ranking.rows])
        if len(ranking.rows) < k:
            ranking = self._without_left_out(self._probe.nearest(k + len(self._left_out), allowed))
        return ranking.take(slice(k))

    def _without_left_out(self, ranking: Ranking) -> Ranking:
        if len(self._left_out) == 1:
            return ranking.take(ranking.rows != self._left_out[0])
        return ranking.take(~np.isin(ranking.rows, self._left_out)) if len(self._left_out) else ranking


class _Ballot(NamedTuple):
    label: str | None
    content: str


def _ballots(snapshot: Snapshot, rows: list[int]) -> list[_Ballot]:
    """The same galaxies vote again and again, and decoding their records would take most of the time."""
    known: dict[int, _Ballot] = snapshot.cached("ballots", dict)
    found = [
        known.get(row) or _Ballot((record := snapshot.record(row)).label, record.content) for row in rows
    ]
    if len(known) < KEPT_BALLOTS:
        known.update(zip(rows, found, strict=True))
    return found


def class_sizes(snapshot: Snapshot, names: Sequence[str] | np.ndarray) -> np.ndarray:
    return np.array([snapshot.manifest.classes.get(name, 0) for name in names])


def left_out_rows(snapshot: Snapshot, query: Query, arcsec: float | None) -> np.ndarray:
    """The query's own row, if it was asked for by id, and the rows within `arcsec` of it on the sky."""
    own = snapshot.find_id(query.record.id) if query.indexed else None
    rows = np.array([] if own is None else [own], dtype=np.int64)
    if arcsec is None:
        return rows
    if query.record.ra is None or query.record.dec is None:
        raise BadImageError(query.record.id, "it has no sky position, so nothing near it can be left out")
    return np.union1d(rows, sky.separations(snapshot, query.record.ra, query.record.dec, arcsec)[0])


def inquiries(snapshot: Snapshot, queries: Sequence[Query], request: Request) -> Iterator[Inquiry]:
    """Prepare comparable queries; many share one matrix product."""
    if not queries:
        return
    width = len(snapshot.manifest.features)
    if any(len(query.features) != width for query in (*queries, *request.like, *request.unlike)):
        raise GalindexError(f"{snapshot.folder} was rebuilt with another recipe meanwhile; try again")
    vectors = snapshot.fitted.model.transform(np.array([query.features for query in queries]))
    found, manifest = [], snapshot.manifest
    if len(queries) >= BATCH_QUERIES:
        k = max(request.voters, request.depth) + SPARE_NEIGHBOURS
        groups = [allowed_rows(snapshot), *[snapshot.labelled()] * (0 < manifest.labelled < manifest.count)]
        found = [nearest(snapshot.space, vectors, k, allowed) for allowed in groups]
    for number, query in enumerate(queries):
        known = [Ranking(one.rows[number], one.distances[number]) for one in found]
        yield Inquiry(snapshot, query, vectors[number], request, known)
