"""Storing new and changed cutouts by the rules of identity."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

import orjson

from galindex.describing.description import Description
from galindex.describing.workers import KILLED_ITS_WORKER, Job, Outcome, Task, describe_all
from galindex.errors import BadImageError, GalindexError
from galindex.indexing.batching import append_vectors, batches
from galindex.indexing.records import TableScope, described
from galindex.inputs import Inputs
from galindex.progress import log
from galindex.reading import Source
from galindex.results import IngestReport, Skipped, nothing_usable
from galindex.searching.fitted import Fitted
from galindex.storage.edit import Edit
from galindex.storage.layout import WORK_LIST, Record
from galindex.storage.view import View
from galindex.storage.writer import Writer

if TYPE_CHECKING:
    from galindex.join import Join
    from galindex.tables.catalogue import Entry


def place_of(source: Source) -> str:
    """Where a galaxy is. In a stack or field it goes by id, since rows shift and positions get corrected."""
    return source.path if source.key == source.path else f"{source.path}[{source.id}]"


class Ingestion:
    """One numbered run over some inputs. Under `fitted` new rows become searchable; a build has none."""

    def __init__(self, writer: Writer, inputs: Inputs, job: Job, run: int, fitted: Fitted | None) -> None:
        self._writer, self._inputs, self._job, self._run, self._fitted = writer, inputs, job, run, fitted
        self._scope = TableScope.of(inputs.catalogue)
        self._join: Join | None = None
        if inputs.catalogue is not None:
            from galindex import join

            self._join = join.Join(inputs.catalogue)
        self._by_folder = inputs.options.get("labels_from_folders", False)
        self._counts = Counter[str]()
        self._skipped: list[Skipped] = []
        self._places: set[int] = set()  # hashes, which take less memory
        self._relabelled: dict[str, str] = {}
        self._is_risky = False

    def run(self) -> IngestReport:
        paths, options = self._inputs.paths, self._inputs.options
        workers, scheduler = options.get("workers"), options.get("scheduler")
        # The work list goes to disk, which has room for any number of files. Only a process that was killed
        # leaves it behind, and one of the files may have been the cause.
        work_list = self._writer.folder / WORK_LIST
        self._is_risky = work_list.exists() and workers != 1
        with ExitStack() as cleanup:
            cleanup.callback(work_list.unlink, missing_ok=True)
            spool = cleanup.enter_context(work_list.open("w+b"))
            with self._writer.view() as view:
                total = 0
                for task in self._scan(view) if paths else ():
                    spool.write(orjson.dumps(task[:], option=orjson.OPT_APPEND_NEWLINE))
                    total += 1
                listed = self._join.match_indexed(view) if self._join else []
            if self._join and (self._places or not paths):
                self._join.report()
            spool.seek(0)
            tasks = (Task(Source(**source), known) for source, known in map(orjson.loads, spool))
            outcomes = describe_all(
                self._job, tasks, total, workers=workers, scheduler=scheduler, isolate=self._is_risky
            )
            for batch in batches(cleanup.enter_context(closing(outcomes))):
                counts, refused = self._writer.edit(partial(self._store_batch, batch))
                self._counts += counts
                self._skip(refused)
        self._writer.edit(self._close_run)
        if paths and not self._counts:
            raise GalindexError(nothing_usable(self._skipped))
        for ids in batches(dict.fromkeys([*listed, *self._relabelled])):
            self._counts["updated"] += self._writer.edit(partial(self._update_batch, ids))
        return IngestReport(**self._counts, skipped=self._skipped)

    def _scan(self, view: View) -> Iterator[Task]:
        """The sources that need reading."""
        cuts_at_positions = self._inputs.options.get("cut") == "catalogue"
        for source in self._inputs.sources():
            if isinstance(source, BadImageError):
                # A survey's table also lists the galaxies that were cut from earlier fields.
                if not (cuts_at_positions and view.find_id(source.item) is not None):
                    self._skip([source])
                continue
            source, is_listed = self._join.identify(source) if self._join else (source, False)
            place = place_of(source)
            if hash(place) in self._places:
                self._skip([BadImageError(str(source), f"its id {source.id!r} is repeated; keep one")])
                continue
            self._places.add(hash(place))
            occupant = view.find_place(place)
            here = None if occupant is None else view.record(occupant)
            if here and not is_listed and here.id != source.id:  # an earlier table named it
                source = dataclasses.replace(source, id=here.id)
            if here and (here.id, here.stamp, here.part or {}) == (source.id, source.stamp, source.part):
                self._counts["unchanged"] += 1
                if self._by_folder and source.label and source.label != here.label:
                    self._relabelled[source.id] = source.label
                continue
            namesake = view.find_id(source.id)
            earlier = here if namesake is None else view.record(namesake)
            self._is_risky |= view.skip_reason(str(source)) == KILLED_ITS_WORKER
            yield Task(source, earlier.content if earlier else "")

    def _store_batch(
        self, batch: Sequence[tuple[Task, Outcome]], edit: Edit
    ) -> tuple[Counter[str], list[BadImageError]]:
        entries = self._entries(task.source.id for task, _ in batch)
        counts, refused = Counter[str](), []
        for task, outcome in batch:
            if not isinstance(outcome, BadImageError):
                try:
                    counts[self._store(edit, task, outcome, entries.get(task.source.id))] += 1
                    edit.forget_skipped(str(task.source))
                    continue
                except BadImageError as error:
                    outcome = error
            refused.append(outcome)
            edit.set_skipped(outcome.item, outcome.reason, self._run)
        append_vectors(self._writer, edit, self._fitted)
        return counts, refused

    def _store(self, edit: Edit, task: Task, new: Description | None, entry: "Entry | None") -> str:
        """Apply the rules of identity to one source, and say which applied."""
        source = task.source
        namesake, occupant = edit.find_id(source.id), edit.find_place(place_of(source))
        row = occupant if namesake is None else namesake
        earlier = Record(source.id) if row is None else edit.record(row)

        if row is not None and earlier.content == (new.content if new else task.known_content):
            record = self._placed(edit, earlier, source, entry)
            if row != occupant and hash(earlier.place) in self._places:  # a copy, since both are inputs
                if source.label and record.label != earlier.label:
                    reason = f"it is {record.label!r} here and {earlier.label!r} as {earlier.path}; keep one"
                    raise BadImageError(str(source), reason)
                return "unchanged"
            if occupant is not None and occupant != row:
                edit.remove(occupant)
            edit.update(row, record)
            return "unchanged" if namesake == occupant else "moved"

        if new is None or row != occupant:
            reason = f"its id {source.id!r} already belongs to another picture, {earlier.path}"
            raise BadImageError(str(source), f"{reason}; rename it, or `remove` that id first")
        if self._fitted and self._job.galaxy and (refusal := self._fitted.refusal(new.kind)):
            raise BadImageError(str(source), refusal)
        if occupant is not None:
            edit.remove(occupant)
        # A new picture of the same galaxy keeps its label and catalogue values.
        record = described(Record(source.id) if namesake is None else earlier, new)._replace(run=self._run)
        edit.add(self._placed(edit, record, source, entry), new.features, new.preview)
        return "added" if occupant is None else "replaced"

    def _placed(self, edit: Edit, record: Record, source: Source, entry: "Entry | None") -> Record:
        # A stack that has only been moved or extended must not undo a table's corrections.
        is_news = self._by_folder or source.label != record.own_label
        record = record._replace(
            id=source.id,
            path=source.path,
            stamp=source.stamp,
            part=source.part or None,
            place=place_of(source),
            label=source.label if source.label and is_news else record.label,
            own_label=record.own_label if self._by_folder else source.label,
        )
        return self._scope.apply(record, entry, edit.manifest.classes)

    def _update_batch(self, ids: Sequence[str], edit: Edit) -> int:
        entries, updated = self._entries(ids), 0
        for galaxy_id in ids:
            if (row := edit.find_id(galaxy_id)) is not None:
                earlier = edit.record(row)
                record = earlier._replace(label=self._relabelled.get(galaxy_id, earlier.label))
                record = self._scope.apply(record, entries.get(galaxy_id), edit.manifest.classes)
                if record != earlier:
                    edit.update(row, record)
                    updated += 1
        return updated

    def _close_run(self, edit: Edit) -> None:
        for item, reason in self._skipped:
            edit.set_skipped(item, reason, self._run)
        if self._counts:
            edit.add_sources(self._inputs.paths)

    def _entries(self, ids: Iterable[str]) -> "dict[str, Entry]":
        return self._join.entries(ids) if self._join else {}

    def _skip(self, refused: Iterable[BadImageError]) -> None:
        for error in refused:
            log.warning(f"Skipped {error}")
            self._skipped.append(Skipped(error.item, error.reason))
