"""A hunt: a named search that keeps its verdicts in the index."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson
from xxhash import xxh32_hexdigest

from galindex.errors import GalindexError, UnwritableError, whole_number
from galindex.explore.hunting import Standing, located
from galindex.explore.remaining import Remaining, estimate_remaining
from galindex.inputs.options import id_list
from galindex.inputs.verdicts import read_verdicts
from galindex.neighbours.exact import Probe
from galindex.parallel.host import one_blas_thread
from galindex.progress import counted, log
from galindex.query import answering
from galindex.query.by_trait import chance_of_all, trait_names
from galindex.query.queries import Query, from_row, galaxy_at
from galindex.query.search import allowed_rows
from galindex.results import Galaxies, Galaxy
from galindex.store.hunts import HuntFile, Offer, Verdict
from galindex.store.reader import Reader, Snapshot

LONGEST_NAME = 100


@dataclass(frozen=True)
class Candidate(Galaxy):
    """A galaxy that a hunt offers to be judged.

    Attributes:
        score: Higher is more promising.
        chance: For one that was drawn at random, the chance that it had; otherwise None.
        verdict: None. It makes the column of a table in which to write yes or no.
    """

    score: float
    chance: float | None
    verdict: None = None

    def to_row(self) -> dict[str, Any]:
        return {"id": self.id, "verdict": None} | super().to_row()


@dataclass(frozen=True)
class Judged(Galaxy):
    """A galaxy that has been judged.

    Attributes:
        hunt: The name of the hunt.
        verdict: Whether it is wanted.
        judged_at: When that was said, in UTC.
    """

    hunt: str
    verdict: bool
    judged_at: str


@dataclass(frozen=True)
class HuntProgress:
    """How far a hunt has come.

    Attributes:
        name, traits: Its name, and the traits that it started from.
        seen, found: How many indexed galaxies were judged, and how many of those are wanted.
        found_at: How many had been seen at each find.
        images: A small JPEG, by name, of each marked image that is not in the index.
    """

    name: str
    traits: list[str]
    seen: int
    found: int
    found_at: list[int] = field(repr=False)
    images: dict[str, bytes] = field(repr=False)

    def to_row(self) -> dict[str, Any]:
        """Return one flat row of a table."""
        return {"name": self.name, "traits": ",".join(self.traits), "seen": self.seen, "found": self.found}


class Hunt:
    """From `Index.hunt`. It is stored with its first mark, and each verdict is saved as it is given."""

    def __init__(self, reader: Reader, name: str) -> None:
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name.strip()) <= LONGEST_NAME):
            raise GalindexError(f"a hunt needs a name of 1 to {LONGEST_NAME} printable characters")
        self.name, self._reader, self._file = name.strip(), reader, HuntFile(reader.folder)

    def mark(
        self,
        like: Any = None,
        unlike: Any = None,
        *,
        trait: str | Sequence[str] | None = None,
        verdicts: Any = None,
        reject_rest: bool = False,
    ) -> None:
        """Save verdicts, all or none, in place of any earlier ones on the same galaxies.

        Args:
            like, unlike: Wanted and unwanted galaxies: ids, galaxies or images.
            trait: Traits, such as "ring", by which to rank until the verdicts say otherwise.
            verdicts: A table with the columns `id` and `verdict` (yes or no).
            reject_rest: Also mark as unwanted the candidates of the last `next` that have no verdict.
        """
        asked = answering.request(self._reader, {"like": like, "unlike": unlike})
        marks = [*((one, True) for one in asked.like), *((one, False) for one in asked.unlike)]
        traits, listed = (
            None if trait is None else trait_names(trait),
            [] if verdicts is None else read_verdicts(verdicts),
        )
        with self._reader.snapshot() as snapshot:
            if traits:
                chance_of_all(snapshot, traits)
            names, rows = snapshot.manifest.features, [(snapshot.find_id(id), one) for id, one in listed]
            absent = [id for (id, _), (row, _) in zip(listed, rows, strict=True) if row is None]
            if listed and len(absent) == len(listed):
                snapshot.row_of(absent[0])
            marks = [(_as_indexed(snapshot, query), is_wanted) for query, is_wanted in marks]
            marks += [(from_row(snapshot, row), is_wanted) for row, is_wanted in rows if row is not None]
            if reject_rest:
                rest = self._unjudged_offers(snapshot, {query.record.id for query, _ in marks})
                marks += [(from_row(snapshot, row), False) for row in rest]
        given = [_verdict(query, is_wanted, names) for query, is_wanted in marks]
        if both := {one.id for one in given if one.is_wanted} & {
            one.id for one in given if not one.is_wanted
        }:
            raise GalindexError(f"{min(both)} is both wanted and unwanted; drop one")
        if given or traits:
            self._file.add(self.name, given, traits)
        if absent:
            log.warning(
                f"Left out {counted(len(absent), 'verdict', 'verdicts')} on ids that are not in the index, "
                f"such as {absent[0]!r}."
            )

    def unmark(self, ids: str | Iterable[str]) -> None:
        """Take back verdicts, so that those galaxies can be offered again.

        Args:
            ids: One or several ids, galaxies or images, as they were given to `mark`.
        """
        verdicts, names = self._file.read(self.name).verdicts, set(id_list(ids))
        others = answering.request(self._reader, {"like": names - {one.id for one in verdicts}}).like
        with self._reader.snapshot() as snapshot:
            others = [*others, *(_as_indexed(snapshot, query) for query in others)]
            names |= {_verdict(query, False, snapshot.manifest.features).id for query in others}
            placed, rows = (
                [(one.id, snapshot.find_id(one.id)) for one in verdicts],
                {*map(snapshot.find_id, names)} - {None},
            )
        if taken := [Verdict(id, None) for id, row in placed if id in names or row in rows]:
            self._file.add(self.name, taken)

    def undo(self) -> list[str]:
        """Take back the last `mark` or `unmark`, and return its ids."""
        return self._file.undo(self.name)

    def next(self, count: int = 20, *, where: str | None = None, random: bool = False) -> Galaxies[Candidate]:
        """List the most promising galaxies that have not been judged.

        Args:
            count: How many. One in twelve is drawn at random, for `remaining`.
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are listed.
            random: Draw all of them at random, which narrows the interval of `remaining`.

        Returns:
            A list of `Candidate`, which a notebook shows as pictures.
        """
        count, record = whole_number(count, "count"), self._file.read(self.name)
        with self._reader.snapshot() as snapshot, one_blas_thread():
            standing = Standing(snapshot, record, where)
            if not (record.traits or standing.verdicts):
                others = (
                    f"; the index has {', '.join(map(repr, names))}" if (names := self._file.names()) else ""
                )
                raise GalindexError(
                    f"the hunt {self.name!r} is empty: give `like=`, `trait=` or `verdicts=`{others}"
                )
            choices = standing.choices(count, all_drawn=random) if standing.is_open.any() else []
            listed = Galaxies(
                [
                    Candidate(**vars(galaxy_at(snapshot, row)), score=score, chance=chance)
                    for row, score, chance, _ in choices
                ],
                f"Candidates for {self.name}",
            )
        batch = 1 + max((offer.batch for offer in record.offers.values()), default=0)
        with suppress(UnwritableError):  # then no verdict on them can be saved either
            self._file.offer(
                self.name,
                (Offer(one.id, batch, *choice[2:]) for one, choice in zip(listed, choices, strict=True)),
            )
        return listed

    def found(self, *, where: str | None = None) -> Galaxies[Judged]:
        """List the indexed galaxies that were marked as wanted.

        Args:
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are listed.

        Returns:
            A list of `Judged`, in the order of their finding.
        """
        return self._judged(True, where)

    def rejected(self, *, where: str | None = None) -> Galaxies[Judged]:
        """List the indexed galaxies that were marked as unwanted.

        Args:
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are listed.

        Returns:
            A list of `Judged`, in the order of their verdicts.
        """
        return self._judged(False, where)

    def verdicts(self) -> dict[str, bool]:
        """Return whether each judged galaxy in the index is wanted, by id."""
        record = self._file.read(self.name)
        with self._reader.snapshot() as snapshot:
            return {one.id: bool(one.is_wanted) for one, row in located(snapshot, record) if row is not None}

    def remaining(self, *, where: str | None = None) -> Remaining:
        """Estimate how many of the galaxies that have not been judged are wanted.

        Args:
            where: A filter, such as "redshift < 0.1". Only galaxies that pass it are counted.

        Returns:
            The `estimate`, and its 90% interval from `low` to `high`. The estimate is None until a galaxy
            that was drawn at random has been judged.
        """
        record = self._file.read(self.name)
        with self._reader.snapshot() as snapshot:
            standing = Standing(snapshot, record, where)
        return estimate_remaining(standing, record.offers)

    def progress(self) -> HuntProgress:
        """Return a `HuntProgress`, which counts the finds and the galaxies seen."""
        record = self._file.read(self.name)
        with self._reader.snapshot() as snapshot:
            seen = [verdict for verdict, row in located(snapshot, record) if row is not None]
        # One batch is seen in the order of its list, although its finds are often marked first.
        places = {id: (offer.batch, place) for place, (id, offer) in enumerate(record.offers.items())}
        batches = itertools.groupby(seen, lambda one: places.get(one.id, (0, 0))[0])
        seen = [
            one for _, batch in batches for one in sorted(batch, key=lambda one: places.get(one.id, (0, 0)))
        ]
        finds = [number for number, verdict in enumerate(seen, 1) if verdict.is_wanted]
        images = {one.id: one.preview for one in record.verdicts if one.preview is not None}
        return HuntProgress(self.name, record.traits, len(seen), len(finds), finds, images)

    def delete(self) -> None:
        """Forget the hunt and all its verdicts, for good."""
        if self.name not in self._file.names():
            raise GalindexError(f"there is no hunt called {self.name!r}")
        self._file.delete(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Hunt, (self._reader, self.name)

    def __repr__(self) -> str:
        progress = self.progress()
        return f"<galindex.Hunt {self.name!r}: {progress.found:,} found among {progress.seen:,} seen>"

    def _judged(self, is_wanted: bool, where: str | None) -> Galaxies[Judged]:
        record = self._file.read(self.name)
        with self._reader.snapshot() as snapshot:
            allowed = allowed_rows(snapshot, where)
            return Galaxies(
                [
                    Judged(
                        **vars(galaxy_at(snapshot, row)),
                        hunt=self.name,
                        verdict=is_wanted,
                        judged_at=one.time,
                    )
                    for one, row in located(snapshot, record)
                    if row is not None and one.is_wanted == is_wanted and (allowed is None or allowed[row])
                ],
                f"{'Found' if is_wanted else 'Rejected'} in {self.name}",
            )

    def _unjudged_offers(self, snapshot: Snapshot, marked: set[str]) -> list[int]:
        """The rows of the last list that have no verdict, and are not about to be `marked`."""
        record = self._file.read(self.name)
        if not record.offers:
            raise GalindexError("`reject_rest=True` needs a list of candidates, and the hunt has given none")
        last = max(offer.batch for offer in record.offers.values())
        judged = {None, *map(snapshot.find_id, [*marked, *(one.id for one in record.verdicts)])}
        rows = [snapshot.find_id(id) for id, offer in record.offers.items() if offer.batch == last]
        return [row for row in rows if row is not None and row not in judged]


def _as_indexed(snapshot: Snapshot, query: Query) -> Query:
    """The indexed galaxy, if the query is its very picture. Else the hunt would offer its own example."""
    if query.indexed or not query.record.content:
        return query
    [vector] = snapshot.fitted.model.transform(query.features[None])
    rows = Probe(snapshot.space, vector).nearest(1, allowed_rows(snapshot)).rows.tolist()
    is_same = rows and snapshot.record(rows[0]).content == query.record.content
    return from_row(snapshot, rows[0]) if is_same else query


def _verdict(query: Query, is_wanted: bool, names: Sequence[str]) -> Verdict:
    features = None
    if is_wanted or not query.indexed:
        features = orjson.dumps(
            dict(zip(names, query.features, strict=True)), option=orjson.OPT_SERIALIZE_NUMPY
        ).decode()
    if query.indexed:
        return Verdict(query.record.id, is_wanted, features=features)
    name = f"{query.record.id} (image {xxh32_hexdigest(query.features.tobytes())})"
    return Verdict(name, is_wanted, features=features, preview=query.preview)
