"""Storing new and changed cutouts, in batches that each commit whole."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, TYPE_CHECKING, TypeVar

import orjson

from galindex.describing.describe import Description
from galindex.describing.workers import Job, Outcome, Task, describe_all
from galindex.errors import BadImageError, GalindexError
from galindex.indexing.inputs import Inputs
from galindex.indexing.join import Join, with_entry
from galindex.progress import log
from galindex.reading import Source
from galindex.results import IngestReport, Skipped, nothing_usable
from galindex.searching.fitted import Fitted
from galindex.storage.edit import Edit
from galindex.storage.layout import Record
from galindex.storage.view import View
from galindex.storage.writer import Writer
from galindex.tables.labels import spelled_like

if TYPE_CHECKING:
    from galindex.tables.catalogue import Entry

T = TypeVar("T")

BATCH_ROWS = 2000
BATCH_SECONDS = 2.0  # the most work that a crash can cost


def batches(items: Iterable[T], seconds: float = float("inf")) -> Iterator[list[T]]:
    batch: list[T] = []
    started = time.monotonic()
    for item in items:
        batch.append(item)
        if len(batch) == BATCH_ROWS or time.monotonic() - started > seconds:
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch


def stored_source(record: Record) -> Source:
    return Source(id=record.id, path=record.path, stamp=record.stamp, part=record.part or {}, label=None)


def append_vectors(writer: Writer, edit: Edit, fitted: Fitted | None) -> None:
    """Make the rows that `edit` added searchable. A draft has no model yet."""
    if fitted and edit.manifest.rows > edit.first_new_row:
        features = edit.descriptors(range(edit.first_new_row, edit.manifest.rows))
        edit.append_vectors(writer.folder, fitted.searched_form(features))


@dataclass
class Ingestion:
    """One run over some inputs.

    Attributes:
        fitted: The model under which new rows become searchable; None while filling a draft.
        any_kind: Whether a refit follows, so that images need not suit the present model.
    """

    writer: Writer
    inputs: Inputs
    job: Job
    fitted: Fitted | None
    any_kind: bool = False

    def __post_init__(self) -> None:
        self._report = IngestReport()
        self._join = Join(self.inputs.catalogue) if self.inputs.catalogue is not None else None
        self._folder_labels: dict[str, str] = {}
        self._run = 0

    def run(self) -> IngestReport:
        # The work list goes to disk, so that memory does not grow with the number of files.
        with tempfile.TemporaryFile(dir=self.writer.folder) as spool:
            with self.writer.view() as view:
                self._run = view.manifest.run + 1
                total = self._scan(view, spool) if self.inputs.paths else 0
                listed = self._join.match_indexed(view) if self._join else []
            if self._join and (total or self._report.unchanged or not self.inputs.paths):
                self._join.report()
            spool.seek(0)
            tasks = (Task(Source(**source), known) for source, known in map(orjson.loads, spool))
            options = self.inputs.options
            outcomes = describe_all(
                self.job, tasks, total, workers=options.get("workers"), scheduler=options.get("scheduler")
            )
            for batch in batches(outcomes, BATCH_SECONDS):
                counts, refused = self.writer.edit(partial(self._store_batch, batch))
                for name, count in counts.items():
                    setattr(self._report, name, getattr(self._report, name) + count)
                self._skip(refused)
        for ids in batches(dict.fromkeys([*listed, *self._folder_labels])):
            self._report.updated += self.writer.edit(partial(self._update_batch, ids))
        self.writer.edit(self._close_run)
        if self.inputs.paths and not self._report.usable:
            raise GalindexError(nothing_usable(self._report.skipped))
        return self._report

    def _scan(self, view: View, spool: IO[bytes]) -> int:
        """List the sources that need reading, and return how many there are."""
        total = 0
        for source in self.inputs.sources():
            if isinstance(source, BadImageError):
                self._skip([Skipped(source.item, source.reason)])
                continue
            source, is_listed = self._join.identify(source) if self._join else (source, False)
            row = view.find_place(source.key)
            here = None if row is None else view.record(row)
            if here and not is_listed and here.id != source.id:  # an earlier table named it
                source = Source(here.id, source.path, source.stamp, source.part, source.label)
            if here and (here.id, here.stamp) == (source.id, source.stamp):
                self._report.unchanged += 1
                if (
                    source.label
                    and source.label != here.label
                    and self.inputs.options.get("labels_from_folders")
                ):
                    self._folder_labels[source.id] = source.label
                continue
            row = view.find_id(source.id)
            known = "" if row is None else view.record(row).content
            spool.write(orjson.dumps((source, known), option=orjson.OPT_APPEND_NEWLINE))
            total += 1
        return total

    def _store_batch(
        self, batch: Sequence[tuple[Task, Outcome]], edit: Edit
    ) -> tuple[Counter[str], list[Skipped]]:
        edit.manifest.run = self._run
        entries = self._join.entries([task.source.id for task, _ in batch]) if self._join else {}
        counts, refused = Counter[str](), []
        for task, outcome in batch:
            try:
                counts[self._store(edit, task, outcome, entries.get(task.source.id))] += 1
                edit.set_skipped(str(task.source), None)
            except BadImageError as error:
                refused.append(Skipped(error.item, error.reason))
                edit.set_skipped(error.item, error.reason)
        append_vectors(self.writer, edit, self.fitted)
        return counts, refused

    def _store(self, edit: Edit, task: Task, outcome: Outcome, entry: "Entry | None") -> str:
        """Apply the rules of identity to one source, and say which applied."""
        if isinstance(outcome, BadImageError):
            raise outcome
        source = task.source
        content = outcome.content if outcome else task.known_content
        namesake, occupant = edit.find_id(source.id), edit.find_place(source.key)
        earlier_row = occupant if namesake is None else namesake
        earlier = Record(source.id) if earlier_row is None else edit.record(earlier_row)
        same_picture = namesake is not None and earlier.content == content
        if not same_picture:
            if outcome is None or namesake not in (None, occupant):
                reason = f"its id {source.id!r} already belongs to another picture, {earlier.path}"
                raise BadImageError(str(source), f"{reason}; rename it, or `remove` that id first")
            checked = self.fitted and self.job.galaxy and not self.any_kind
            if checked and self.fitted and (refusal := self.fitted.refusal(outcome.kind)):
                raise BadImageError(str(source), refusal)
        if occupant is not None and not (same_picture and occupant == namesake):
            edit.remove(occupant)
        record = earlier._replace(
            id=source.id, path=source.path, stamp=source.stamp, part=source.part or None, place=source.key
        )
        if same_picture and namesake is not None:
            edit.update(namesake, self._labelled(edit, record, source.label, entry))
            return "unchanged" if occupant == namesake else "moved"
        assert outcome is not None
        record = self._labelled(edit, described(record, outcome)._replace(run=self._run), source.label, entry)
        edit.add(record, outcome.features, outcome.preview)
        return "added" if occupant is None else "replaced"

    def _labelled(self, edit: Edit, record: Record, own_label: str | None, entry: "Entry | None") -> Record:
        has_labels = self._join is not None and self._join.catalogue.has_labels
        record = with_entry(record._replace(label=own_label or record.label), entry, has_labels)
        return record._replace(label=record.label and spelled_like(record.label, edit.manifest.classes))

    def _update_batch(self, ids: Sequence[str], edit: Edit) -> int:
        entries = self._join.entries(ids) if self._join else {}
        updated = 0
        for galaxy_id in ids:
            if (row := edit.find_id(galaxy_id)) is not None:
                record = edit.record(row)
                fresh = self._labelled(
                    edit, record, self._folder_labels.get(galaxy_id), entries.get(galaxy_id)
                )
                if fresh != record:
                    edit.update(row, fresh)
                    updated += 1
        return updated

    def _close_run(self, edit: Edit) -> None:
        for skipped in self._report.skipped:
            edit.set_skipped(*skipped)
        if self._report.usable:
            edit.add_sources(self.inputs.paths)

    def _skip(self, refused: Iterable[Skipped]) -> None:
        for skipped in refused:
            log.warning(f"Skipped {skipped.item}: {skipped.reason}")
            self._report.skipped.append(skipped)


def described(record: Record, description: Description) -> Record:
    """The record with what was measured. A catalogue's position outranks the header's."""
    if record.ra is None or (description.ra is not None and not record.columns):
        record = record._replace(ra=description.ra, dec=description.dec)
    measured = ("content", "kind", "radius", "snr", "flags")
    return record._replace(**{name: getattr(description, name) for name in measured})
