"""One run over some images and a table: finding what is new, describing it, and storing it in batches."""

import dataclasses
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import orjson

from galindex.errors import BadImageError, GalindexError
from galindex.features.description import Description
from galindex.features.job import KILLED_ITS_WORKER, Outcome, Task, describe_all
from galindex.images.formats import id_of
from galindex.images.source import Source
from galindex.indexing import identity
from galindex.indexing.batching import batches
from galindex.indexing.corrections import OWN_FILE, OWN_FOLDER, Authority
from galindex.indexing.stacks import following_pictures
from galindex.indexing.table_update import TableUpdate, check_class_limit
from galindex.inputs.inputs import Inputs
from galindex.model.fitted import Fitted
from galindex.progress import log
from galindex.results import IngestReport, Skipped, nothing_usable
from galindex.store.edit import Edit
from galindex.store.layout import WORK_LIST, Record
from galindex.store.view import View
from galindex.store.writer import Writer

COUNTED_AS = {"renamed": ["moved"], "copy": ["unchanged"], "placed": ["unchanged", "updated"]}
SAME_GALAXY_DEGREES = 1 / 60


class Ingestion:
    """Under `fitted`, new rows become searchable; a build has none. `restore` lets removed galaxies back in.

    A new galaxy is stored with its table row. Rows of indexed galaxies wait for the last transaction, when it
    is known which of them are about some other picture.
    """

    def __init__(
        self, writer: Writer, inputs: Inputs, run: int, fitted: Fitted | None, *, restore: bool = False
    ) -> None:
        self._writer, self._inputs, self._run, self._fitted = writer, inputs, run, fitted
        self._join, self._restore = inputs.join, restore
        with writer.view() as view:
            self._pipeline = view.manifest.pipeline
            self._table = TableUpdate(inputs, view, insists=bool(fitted) and not inputs.paths)
        self._counts = Counter[str]()
        self._skipped: list[Skipped] = []
        self._claims: set[int] = set()
        self._own_labels: dict[str, Source] = {}  # indexed galaxies whose folder or file has a new label
        self._new_labels: set[str] = set()
        self._removed: dict[str, Record] = {}  # by location, those whose picture may have changed
        self._unlisted: set[str] = set()  # ids that an earlier table gave, to files that have changed since
        self._replaced: set[str] = set()
        self._cuts: dict[str, dict[str, Any] | None] = {}
        self._is_risky = False

    def run(self) -> IngestReport:
        # The work list goes to disk, which has room for any number of files. Only a process that was killed
        # leaves it behind, and one of the files may have been the cause.
        work_list = self._writer.folder / WORK_LIST
        self._is_risky = work_list.exists() and self._inputs.workers["workers"] != 1
        with ExitStack() as cleanup:
            cleanup.callback(work_list.unlink, missing_ok=True)
            spool = cleanup.enter_context(work_list.open("w+b"))
            with self._writer.view() as view:
                total = 0
                for task in self._scan(view) if self._inputs.paths else ():
                    spool.write(orjson.dumps(task[:], option=orjson.OPT_APPEND_NEWLINE))
                    total += 1
                listed = self._check_table(view)
            spool.seek(0)
            tasks = (Task(Source(**source), *known) for source, *known in map(orjson.loads, spool))
            outcomes = describe_all(
                self._pipeline, tasks, total, **self._inputs.workers, isolate=self._is_risky
            )
            for batch in batches(cleanup.enter_context(closing(outcomes))):
                counts, refused = self._writer.edit(partial(self._store_batch, batch))
                self._counts += counts
                self._skip(refused)
        is_usable = bool(self._counts) or not self._inputs.paths
        self._counts += self._writer.edit(partial(self._finish, listed, is_usable))
        if not is_usable:
            raise GalindexError(nothing_usable(self._skipped))
        self._table.report(self._counts)
        return IngestReport(**self._counts, skipped=self._skipped)

    def _scan(self, view: View) -> Iterator[Task]:
        """The sources that need reading."""
        if self._fitted and all(_is_removed_file(view, path) for path in self._inputs.paths):
            self._restore = True  # they were asked for by name
        found = self._inputs.sources(lambda id: view.record_of(id) or view.removal(id=id), view.cut_of)
        for source in following_pictures(found, view, self._inputs):
            if isinstance(source, Source):
                yield from self._task(view, source)
            elif not self._was_cut_before(view, source.item):
                self._skip([source])
                self._withhold_row(view, id_of(source.item), source.item, source.item)

    def _was_cut_before(self, view: View, galaxy_id: str) -> bool:
        """A survey's table also lists the galaxies of earlier fields. Elsewhere, the id is another's."""
        record = view.record_of(galaxy_id) or view.removal(id=galaxy_id)
        entry = self._join and self._join.entries([(galaxy_id, "")]).get((galaxy_id, ""))
        if not (record and entry and entry.ra is not None and entry.dec is not None):
            return False
        if record.ra is None or record.dec is None:
            return True
        across = ((entry.ra - record.ra + 180) % 360 - 180) * math.cos(math.radians(record.dec))
        return math.hypot(across, entry.dec - record.dec) < SAME_GALAXY_DEGREES

    def _task(self, view: View, source: Source) -> Iterator[Task]:
        source, is_listed = self._join.identify(source) if self._join else (source, False)
        here = view.record_at(source.location)
        source = self._inputs.read_as_before(source, lambda place: here or view.removal(location=place))
        if "box" in source.part and (self._inputs.chooses_cut or not view.cut_of(source.path)):
            reading = self._inputs.reading
            self._cuts[source.path] = {"cut": reading.cut, "cutout_size": reading.cutout_size}
        elif source.is_whole_file and self._inputs.chooses_cut and view.cut_of(source.path):
            self._cuts[source.path] = None
        if here and here.id != source.id and (not is_listed or source.id == here.former_id):
            source = dataclasses.replace(source, id=here.id)
            if not (identity.is_as_stored(here, source) or identity.is_named_by_file(here)):
                self._unlisted.add(here.id)
        if (claim := identity.claim(source.id, source.location)) in self._claims:
            self._skip([BadImageError(str(source), f"its id {source.id!r} is repeated; keep one")])
            return
        self._claims.add(claim)
        self._new_labels.update([source.label] if source.label else ())
        earlier = here if here and here.id == source.id else view.record_of(source.id)
        if earlier and identity.is_as_stored(earlier, source):
            self._counts["unchanged"] += 1
            if source.label and source.label != earlier.own_label:
                self._own_labels[source.id] = source
            return
        if not self._restore and (removed := _removal(view, source, is_listed)):
            if (removed.location, removed.signature) == (source.location, source.signature):
                self._counts["left_out"] += 1
                return
            self._removed[source.location] = earlier = removed
        self._is_risky |= view.skip_reason(str(source)) == KILLED_ITS_WORKER
        yield Task(source, earlier.content, earlier.own_ra, earlier.own_dec) if earlier else Task(source)

    def _check_table(self, view: View) -> list[str]:
        """Refuse a table that matches nothing or makes too many classes, and list its indexed ids."""
        listed, relabelled = [], [*self._own_labels]
        if self._join:
            listed = self._join.match_indexed(view)
            if self._claims or not self._inputs.paths:
                self._join.report()
            self._new_labels.update(self._join.matched_labels())
            relabelled += listed if self._join.catalogue.has_labels else []
        check_class_limit(view, self._new_labels, lambda: {*relabelled})
        return listed

    def _store_batch(
        self, batch: Sequence[tuple[Task, Outcome]], edit: Edit
    ) -> tuple[Counter[str], list[BadImageError]]:
        entries = (
            self._join.entries((task.source.id, task.source.path) for task, _ in batch) if self._join else {}
        )
        counts, refused, table = Counter[str](), [], self._table.authority(edit)
        for (source, *_), outcome in batch:
            try:
                if isinstance(outcome, BadImageError):
                    raise outcome
                with_row = partial(self._table.apply, table, entry=entries.get((source.id, source.path)))
                verdict = self._store(edit, source, outcome, with_row)
                counts.update(COUNTED_AS.get(verdict, [verdict]))
                edit.forget_skipped(str(source))
            except BadImageError as error:
                refused.append(error)
                edit.set_skipped(error.item, error.reason, self._run)
                self._withhold_row(edit, source.id, source.path, source.location)
        edit.append_vectors(self._writer.folder, self._fitted)
        return counts, refused

    def _store(self, edit: Edit, source: Source, new: Description | str, with_row: partial[Record]) -> str:
        content = new if isinstance(new, str) else new.content
        if (removed := self._removed.get(source.location)) and removed.content == content:
            edit.set_removal(identity.located(removed, source), is_removed=True)
            return "left_out"
        verdict, row = identity.judge(edit, source, content, self._claims)
        if verdict == "copy":
            return verdict
        record = Record(source.id) if row is None else edit.record(row)
        if verdict == "renamed":
            record = record._replace(id=source.id, former_id=record.id)
        record = self._with_own_label(edit, identity.located(record, source), source, is_new=row is None)
        if row is not None and verdict != "replaced":
            identity.vacate(edit, source, row)
            placed = record if isinstance(new, str) else record.described(new)  # its header has changed
            edit.update(row, with_row(placed, is_new=False) if verdict == "renamed" else placed)
            return "placed" if verdict == "unchanged" and placed[:4] != record[:4] else verdict
        if isinstance(new, str):
            raise BadImageError(
                str(source), f"another image of this run has taken its id {source.id!r}; keep one"
            )
        if source.id in self._unlisted:
            raise BadImageError(
                str(source),
                f"a table named this file {source.id!r}, and its picture has changed; give a table that says "
                "which galaxy it shows now, with `labels=`",
            )
        if self._fitted and self._pipeline.is_galaxy and (refusal := self._fitted.refusal(new.kind)):
            raise BadImageError(str(source), refusal)
        identity.vacate(edit, source, row)
        record = record.described(new)._replace(run=self._run)
        if row is None:
            record = with_row(record, is_new=True)
            edit.set_removal(record, is_removed=False)
        else:  # a new picture of the same galaxy keeps its label and catalogue values
            edit.drop(row)
            self._replaced.add(record.id)
        edit.add(record, new.features, new.preview)
        return verdict

    def _finish(self, listed: Sequence[str], is_usable: bool, edit: Edit) -> Counter[str]:
        """Update the indexed galaxies, all or none, and remember what the run was given."""
        for item, reason in self._skipped:
            edit.set_skipped(item, reason, self._run)
        if not is_usable:
            return Counter()
        edit.add_sources(self._inputs.paths)
        for path, cut in self._cuts.items():
            edit.set_cut(path, cut)
        edit.manifest.choices, updated, table = self._inputs.choices, 0, self._table.authority(edit)
        for ids in batches(dict.fromkeys([*listed, *self._own_labels])):
            rows = {name: edit.row_of(name) for name in ids}
            galaxies = [(name, edit.record(row).path) for name, row in rows.items()]
            entries = self._join.entries(galaxies) if self._join else {}
            for name, path in galaxies:
                earlier = record = edit.record(rows[name])
                if name in self._own_labels:
                    record = self._with_own_label(edit, record, self._own_labels[name], is_new=False)
                record = self._table.apply(table, record, entries.get((name, path)), is_new=False)
                if record != earlier:
                    edit.update(rows[name], record)
                    updated += record.filterable() != earlier.filterable() and record.id not in self._replaced
            edit.settle()
        return Counter(updated=updated, corrections=table.corrections_kept)

    def _with_own_label(self, edit: Edit, record: Record, source: Source, *, is_new: bool) -> Record:
        """A folder or a stack speaks only when it changes its mind, and is then obeyed."""
        if not source.label or source.label == record.own_label:
            return record
        noted, name = (
            record._replace(own_label=source.label),
            OWN_FOLDER if source.label == source.folder else OWN_FILE,
        )
        is_asked = name == OWN_FILE or self._inputs.options.get("labels_from_folders")
        if record.label and record.own_label is None and not is_asked:
            return noted
        authority = Authority(name, edit.manifest, insists=record.own_label is not None)
        return authority.tell(noted, {"label": source.label}, is_new=is_new)

    def _withhold_row(self, view: View, galaxy_id: str, path: str, location: str) -> None:
        """The row of a refused image must not go to a galaxy from elsewhere that has the same id."""
        if self._join and (record := view.record_of(galaxy_id)) and record.location != location:
            self._join.withhold(galaxy_id, path)

    def _skip(self, refused: Iterable[BadImageError]) -> None:
        for error in refused:
            log.warning(f"Skipped {error}")
            self._skipped.append(Skipped(error.item, error.reason))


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
