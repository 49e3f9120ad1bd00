"""The oddest galaxies, near-duplicates, and labels that their neighbours contradict.

In a large collection each galaxy is first judged by its own partition. The most suspect are then judged
against the whole index, so a listed score is always exact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from galindex.catalogues.abbreviation import is_abbreviated
from galindex.errors import GalindexError, whole_number
from galindex.model.classifier import winners
from galindex.neighbours.copies import near_copies
from galindex.neighbours.exact import Ranking, Space, nearest
from galindex.neighbours.partitions import neighbours_in, partitions, without_self
from galindex.progress import progress
from galindex.query.queries import galaxy_at
from galindex.query.search import passing_rows
from galindex.results import Findings, Outlier, Outliers
from galindex.store.reader import Reader, Snapshot

ODD_NEIGHBOURS = 10  # more than one, so that a few strange pictures cannot vouch for each other
SUSPECTS, SCREENING_K = 2000, 200


class _Finding(NamedTuple):
    row: int
    score: float
    other: int
    is_suggestion: bool = False  # whether the other's label is


class _Outcome(NamedTuple):
    findings: Sequence[_Finding] = ()
    total: int = 0
    checked: int = 0


@dataclass(frozen=True)
class _Collection:
    """What the work needs from a snapshot; all of it stays valid after the snapshot ends."""

    space: Space
    ids: np.ndarray
    labels: np.ndarray
    present: np.ndarray
    judged: np.ndarray
    is_foreign: np.ndarray  # no galaxy, in an index of galaxies


def find_outliers(
    reader: Reader, kind: str | None, count: int, k: int, latest: bool, where: str | None
) -> Outliers:
    count, k = whole_number(count, "count"), whole_number(k, "k")
    finders: dict[str, Callable[[_Collection], _Outcome]] = {
        "odd": lambda collection: _odd(collection, count),
        "duplicate": lambda collection: _duplicates(collection, count),
        "mislabelled": lambda collection: _mislabelled(collection, count, k),
    }
    if kind is not None and kind not in finders:
        raise GalindexError(f"kind is {kind!r}; choose one of {', '.join(finders)}")
    with reader.snapshot() as snapshot:
        collection = _collection(snapshot, latest, where)
    found = {name: finder(collection) for name, finder in finders.items() if kind in (None, name)}
    with reader.snapshot() as snapshot:
        return Outliers(**{name: _outliers(snapshot, collection.ids, name, found[name]) for name in found})


def _collection(snapshot: Snapshot, latest: bool, where: str | None) -> _Collection:
    present, judged = snapshot.present(), np.zeros(snapshot.manifest.rows, dtype=bool)
    judged[passing_rows(snapshot, where)] = True
    if latest:
        runs = snapshot.column("ingest_run")
        judged &= runs == runs[present].max(initial=0)
    labels = snapshot.column("label") if snapshot.manifest.classes else np.zeros(len(present), "S1")
    is_foreign = snapshot.column("withheld") != b"" if snapshot.fitted.model.uses_traits else present & False
    space = replace(snapshot.space, names=None)
    return _Collection(space, snapshot.column("id"), labels, present, judged, is_foreign)


def _outliers(snapshot: Snapshot, ids: np.ndarray, kind: str, outcome: _Outcome) -> Findings:
    """Look the galaxies up by id, because the index may have changed during the work."""
    outliers = Findings()
    outliers.total, outliers.checked = outcome.total, outcome.checked
    for finding in outcome.findings:
        row, other = (_row_now(snapshot, ids[old]) for old in (finding.row, finding.other))
        if row is not None and other is not None:
            outliers.append(
                Outlier(
                    **vars(galaxy_at(snapshot, row)),
                    kind=kind,
                    score=float(finding.score),
                    other=galaxy_at(snapshot, other),
                    suggested=snapshot.record(other).label if finding.is_suggestion else None,
                )
            )
    return outliers


def _row_now(snapshot: Snapshot, name: bytes) -> int | None:
    if not is_abbreviated(name):
        return snapshot.find_id(name.decode())
    return next(iter(np.flatnonzero(snapshot.column("id") == name).tolist()), None)


def _odd(collection: _Collection, count: int) -> _Outcome:
    def oddness(rows: np.ndarray, found: Ranking) -> np.ndarray:
        return found.distances.mean(axis=1)

    space, judged, galaxies = collection.space, collection.judged, collection.present & ~collection.is_foreign
    if galaxies.sum() < 2 or not judged.any():
        return _Outcome()
    # The trained model puts all that is no galaxy in one place, where they would vouch for each other.
    foreign, parts = np.flatnonzero(judged & ~galaxies), []
    if len(foreign):
        parts.append((foreign, nearest(space, space.vectors[foreign], ODD_NEIGHBOURS, galaxies)))
    if (judged & galaxies).any():
        parts.append(_suspects(space, judged & galaxies, galaxies, ODD_NEIGHBOURS, count, oddness))
    findings = []
    for rows, found in parts:
        best = np.argsort(-(scores := oddness(rows, found)), kind="stable")[:count]
        findings += [_Finding(rows[place], scores[place], found.rows[place, 0]) for place in best]
    return _Outcome(findings[:count], int(judged.sum()), int(judged.sum()))


def _duplicates(collection: _Collection, count: int) -> _Outcome:
    rows = np.flatnonzero(collection.present)
    if len(rows) < 2 or not collection.judged.any():
        return _Outcome()
    first, second, distances = near_copies(collection.space.vectors[rows])
    earlier, later = rows[first], rows[second]
    pairs = np.flatnonzero(collection.judged[earlier] | collection.judged[later])
    closest = pairs[np.argsort(distances[pairs], kind="stable")[:count]]
    ends = np.where(collection.judged[later], [later, earlier], [earlier, later])
    findings = [_Finding(ends[0, pair], distances[pair], ends[1, pair]) for pair in closest]
    return _Outcome(findings, len(pairs), int(collection.judged.sum()))


def _mislabelled(collection: _Collection, count: int, k: int) -> _Outcome:
    _, classes, sizes = np.unique(collection.labels, return_inverse=True, return_counts=True)
    labelled = collection.present & (collection.labels != b"")
    # A class too small to win a vote would be contradicted in every member.
    judged = collection.judged & labelled & (sizes[classes] > k // 2)

    def dissent(rows: np.ndarray, found: Ranking) -> np.ndarray:
        """The votes against a label that loses, and as a fraction to break ties, the winner's votes."""
        votes = classes[found.rows]
        own, top = (np.sum(votes == side[:, None], axis=1) for side in (classes[rows], winners(votes)))
        return (top > own) * (votes.shape[1] - own + top / (k + 1))

    if labelled.sum() < 2 or not judged.any():
        return _Outcome()
    rows, found = _suspects(collection.space, judged, labelled, k, count, dissent)
    scores, findings = dissent(rows, found), []
    for number in np.lexsort((found.distances.mean(axis=1), -scores))[: min(count, np.count_nonzero(scores))]:
        votes = classes[found.rows[number]]
        [winner] = winners(votes[None])
        other = found.rows[number, np.argmax(votes == winner)]
        against = np.mean(votes != classes[rows[number]])
        findings.append(_Finding(rows[number], against, other, True))
    return _Outcome(findings, int(np.count_nonzero(scores)), int(judged.sum()))


def _suspects(
    space: Space,
    judged: np.ndarray,
    among: np.ndarray,
    k: int,
    count: int,
    suspicion: Callable[[np.ndarray, Ranking], np.ndarray],
) -> tuple[np.ndarray, Ranking]:
    """The judged rows that may rank among the first `count`, and their exact k nearest others."""
    vectors, rows, size = space.vectors, np.flatnonzero(judged), SUSPECTS + 2 * count
    if len(rows) > size:
        rough = np.zeros(len(vectors))
        with progress("Comparing", len(rows)) as advance:
            for partition in partitions(vectors, np.flatnonzero(among), np.random.default_rng(0)):
                if len(asking := partition[judged[partition]]):
                    rough[asking] = suspicion(
                        asking, neighbours_in(vectors, partition, asking, min(k, SCREENING_K))
                    )
                    advance(len(asking))
        rows = np.sort(rows[np.argpartition(-rough[rows], size)[:size]])
    found = nearest(space, vectors[rows], k + 1, None if among.all() else among)
    return rows, without_self(found, rows)
