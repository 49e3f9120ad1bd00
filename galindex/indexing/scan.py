"""Deciding, without reading them, which of a run's images are new to the index."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from galindex.errors import BadImageError
from galindex.features.job import KILLED_ITS_WORKER, Task
from galindex.images.formats import id_of
from galindex.images.sky import separation
from galindex.images.source import Source, aim_of
from galindex.indexing import identity
from galindex.indexing.stacks import following_pictures
from galindex.inputs.inputs import Inputs
from galindex.inputs.skipped import Skipped
from galindex.progress import log
from galindex.store.layout import Record
from galindex.store.view import View

SAME_GALAXY_DEGREES = 1 / 60


class Scan:
    """Gives the `tasks`, and keeps what storing them will need to know."""

    def __init__(self, inputs: Inputs, *, is_ingest: bool, restore: bool) -> None:
        self._inputs, self._join, self._is_ingest, self._restore = inputs, inputs.join, is_ingest, restore
        self.counts = Counter[str]()
        self.skipped: list[Skipped] = []
        self.claims: set[int] = set()
        self.own_labels: dict[str, Source] = {}  # indexed galaxies whose folder or file has a new label
        self.new_labels: set[str] = set()
        self.removed: dict[str, Record] = {}  # by location, those whose picture may have changed
        self.unlisted: set[str] = set()  # ids that an earlier table gave, to files that have changed since
        self.cuts: dict[str, dict[str, Any] | None] = {}  # by the field's path
        self.is_risky = False  # whether a file may kill the process that reads it

    def tasks(self, view: View) -> Iterator[Task]:
        """The sources that need reading."""
        if self._is_ingest and all(_is_removed_file(view, path) for path in self._inputs.paths):
            self._restore = True  # they were asked for by name
        found = self._inputs.sources(lambda id: view.record_of(id) or view.removal(id=id), view.cut_of)
        for source in following_pictures(found, view, self._inputs):
            if isinstance(source, Source):
                yield from self._task(view, source)
            elif not self._was_cut_before(view, source.item):
                self.skip([source])
                self.withhold_row(view, id_of(source.item), source.item, source.item)

    def _was_cut_before(self, view: View, galaxy_id: str) -> bool:
        """A survey's table also lists the galaxies of earlier fields. Elsewhere, the id is another's."""
        record = view.record_of(galaxy_id) or view.removal(id=galaxy_id)
        entry = self._join and self._join.entries([(galaxy_id, "")]).get((galaxy_id, ""))
        if not (record and entry and entry.ra is not None and entry.dec is not None):
            return False
        if record.ra is None or record.dec is None:
            return True
        return bool(separation(entry.ra, entry.dec, record.ra, record.dec) < SAME_GALAXY_DEGREES)

    def _task(self, view: View, source: Source) -> Iterator[Task]:
        source, is_listed = self._join.identify(source) if self._join else (source, False)
        here = view.record_at(source.location)
        source = self._inputs.read_as_before(source, lambda place: here or view.removal(location=place))
        if "box" in source.part and (self._inputs.chooses_cut or not view.cut_of(source.path)):
            reading = self._inputs.reading
            self.cuts[source.path] = {"cut": reading.cut, "cutout_size": reading.cutout_size}
        elif source.is_whole_file and self._inputs.chooses_cut and view.cut_of(source.path):
            self.cuts[source.path] = None
        if here and here.id != source.id and (not is_listed or source.id == here.former_id):
            source = dataclasses.replace(source, id=here.id)
            if not (identity.is_as_stored(here, source) or identity.is_named_by_file(here)):
                self.unlisted.add(here.id)
        if (claim := identity.claim(source.id, source.location)) in self.claims:
            self.skip([BadImageError(str(source), f"its id {source.id!r} is repeated; keep one")])
            return
        self.claims.add(claim)
        self.new_labels.update([source.label] if source.label else ())
        earlier = here if here and here.id == source.id else view.record_of(source.id)
        if view.manifest.pipeline.measures_all:
            source = self._inputs.aimed(source, earlier or here)
        if earlier and identity.is_as_stored(earlier, source):
            self.counts["unchanged"] += 1
            if source.label and source.label != earlier.own_label:
                self.own_labels[source.id] = source
            return
        if not self._restore and (removed := _removal(view, source, is_listed)):
            if (removed.location, removed.signature) == (source.location, source.signature):
                self.counts["left_out"] += 1
                return
            self.removed[source.location] = earlier = removed
        self.is_risky |= view.skip_reason(str(source)) == KILLED_ITS_WORKER
        if earlier and aim_of(earlier.part) == aim_of(source.part):
            yield Task(source, earlier.content, earlier.own_ra, earlier.own_dec)
        else:
            yield Task(source)

    def withhold_row(self, view: View, galaxy_id: str, path: str, location: str) -> None:
        """The row of a refused image must not go to a galaxy from elsewhere that has the same id."""
        if self._join and (record := view.record_of(galaxy_id)) and record.location != location:
            self._join.withhold(galaxy_id, path)

    def skip(self, refused: Iterable[BadImageError]) -> None:
        for error in refused:
            log.warning(f"Skipped {error}")
            self.skipped.append(Skipped(error.item, error.reason))


def _removal(view: View, source: Source, is_listed: bool) -> Record | None:
    """The removed galaxy that this source was, under its own id or one that an earlier table gave it."""
    there, named = view.removal(location=source.location), view.removal(id=source.id)
    return (named or there) if is_listed else (there or named)


def _is_removed_file(view: View, path: str) -> bool:
    return (
        os.path.isfile(path)
        and not view.record_at(path)
        and bool(view.removal(location=path) or view.removal(id=id_of(path)))
    )
