"""One run over some images and a table: describing what is new, and storing it in batches."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

import orjson

from galindex.errors import BadImageError, GalindexError
from galindex.features.description import Description
from galindex.features.job import Outcome, Task, describe_all
from galindex.images.source import Source, aim_of
from galindex.indexing import identity
from galindex.indexing.batching import batches
from galindex.indexing.corrections import OWN_FILE, OWN_FOLDER, Authority
from galindex.indexing.own_labels import inheriting
from galindex.indexing.report import IngestReport
from galindex.indexing.scan import Scan
from galindex.indexing.table_update import TableUpdate, check_class_limit
from galindex.inputs.inputs import Inputs
from galindex.inputs.skipped import nothing_usable
from galindex.model.fitted import Fitted
from galindex.progress import counted, log
from galindex.store.edit import Edit
from galindex.store.layout import WORK_LIST, Record
from galindex.store.view import View
from galindex.store.writer import Writer

COUNTED_AS = {"renamed": ["moved"], "copy": ["unchanged"], "placed": ["unchanged", "updated"]}


class Ingestion:
    """Under `fitted`, new rows become searchable; a build has none. `restore` lets removed galaxies back in.

    A new galaxy is stored with its table row. Rows of indexed galaxies wait for the last transaction, when it
    is known which of them are about some other picture.
    """

    def __init__(
        self, writer: Writer, inputs: Inputs, run: int, fitted: Fitted | None, *, restore: bool = False
    ) -> None:
        self._writer, self._inputs, self._run, self._fitted = writer, inputs, run, fitted
        self._join = inputs.join
        with writer.view() as view:
            self._pipeline = view.manifest.pipeline
            self._table = TableUpdate(inputs, view, insists=bool(fitted) and not inputs.paths)
        self._scan, self._replaced = Scan(inputs, is_ingest=bool(fitted), restore=restore), set[str]()

    def run(self) -> IngestReport:
        # The work list goes to disk, which has room for any number of files. Only a process that was killed
        # leaves it behind, and one of the files may have been the cause.
        work_list = self._writer.folder / WORK_LIST
        self._scan.is_risky = work_list.exists() and self._inputs.workers["workers"] != 1
        with ExitStack() as cleanup:
            cleanup.callback(work_list.unlink, missing_ok=True)
            spool = cleanup.enter_context(work_list.open("w+b"))
            with self._writer.view() as view:
                total = 0
                for task in self._scan.tasks(view) if self._inputs.paths else ():
                    spool.write(orjson.dumps(task[:], option=orjson.OPT_APPEND_NEWLINE))
                    total += 1
                listed = self._check_table(view)
            spool.seek(0)
            tasks = (Task(Source(**source), *known) for source, *known in map(orjson.loads, spool))
            outcomes = describe_all(
                self._pipeline, tasks, total, **self._inputs.workers, isolate=self._scan.is_risky
            )
            for batch in batches(cleanup.enter_context(closing(outcomes))):
                counts, refused = self._writer.edit(partial(self._store_batch, batch))
                self._scan.counts += counts
                self._scan.skip(refused)
        is_usable = bool(self._scan.counts) or not self._inputs.paths
        self._scan.counts += self._writer.edit(partial(self._finish, listed, is_usable))
        if not is_usable:
            raise GalindexError(nothing_usable(self._scan.skipped))
        self._follow_positions(listed)
        self._table.report(self._scan.counts)
        return IngestReport(**self._scan.counts, skipped=self._scan.skipped)

    def _follow_positions(self, listed: Sequence[str]) -> None:
        """Measure again the galaxies that the table has placed elsewhere in their images."""
        if not (self._pipeline.measures_all and self._join and self._join.catalogue.has_positions):
            return
        with self._writer.view() as view:
            records = filter(None, map(view.record_of, listed))
            moved = [record for record in records if record.aim != aim_of(record.part)]
        tasks = [Task(self._inputs.aimed(identity.source_of(record), record)) for record in moved]

        def store(batch: Sequence[tuple[Task, Outcome]], edit: Edit) -> int:
            stored = 0
            for (source, *_), new in batch:
                if (
                    isinstance(new, Description)
                    and new.content == edit.record(edit.row_of(source.id)).content
                ):
                    stored += bool(
                        self._store(
                            edit,
                            source,
                            new,
                            partial(self._table.apply, self._table.authority(edit), entry=None),
                        )
                    )
            edit.append_vectors(self._writer.folder, self._fitted)
            return stored

        with closing(describe_all(self._pipeline, tasks, len(tasks), **self._inputs.workers)) as outcomes:
            done = sum(self._writer.edit(partial(store, batch)) for batch in batches(outcomes))
        if done < len(tasks):
            log.warning(
                f"{counted(len(tasks) - done, 'galaxy has', 'galaxies have')} a new position, but the "
                "image is gone or has changed, so the measurements are those at the old one. `ingest` the "
                "images again."
            )

    def _check_table(self, view: View) -> list[str]:
        """Refuse a table that matches nothing or makes too many classes, and list its indexed ids."""
        listed, relabelled = [], [*self._scan.own_labels]
        if self._join:
            listed = self._join.match_indexed(view)
            if self._scan.claims or not self._inputs.paths:
                self._join.report()
            self._scan.new_labels.update(self._join.matched_labels())
            relabelled += listed if self._join.catalogue.has_labels else []
        check_class_limit(view, self._scan.new_labels, lambda: {*relabelled})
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
                self._scan.withhold_row(edit, source.id, source.path, source.location)
        edit.append_vectors(self._writer.folder, self._fitted)
        return counts, refused

    def _store(self, edit: Edit, source: Source, new: Description | str, with_row: partial[Record]) -> str:
        content = new if isinstance(new, str) else new.content
        if (removed := self._scan.removed.get(source.location)) and removed.content == content:
            edit.set_removal(identity.located(removed, source), is_removed=True)
            return "left_out"
        verdict, row = identity.judge(edit, source, content, self._scan.claims)
        if verdict == "copy":
            return verdict
        was_renamed = verdict == "renamed"
        record = Record(source.id) if row is None else edit.record(row)
        if (
            row is not None
            and isinstance(new, Description)
            and identity.is_measured_anew(record, source, new)
        ):
            verdict = "replaced"
        if was_renamed:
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
        if source.id in self._scan.unlisted:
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
            record = inheriting(with_row(record, is_new=True), edit.removal(id=record.id), edit)
            edit.set_removal(record, is_removed=False)
        else:  # a new picture of the same galaxy keeps its label and catalogue values
            edit.drop(row)
            self._replaced.add(record.id)
            record = with_row(record, is_new=False) if was_renamed else record
        edit.add(record, new.features, new.preview)
        return verdict

    def _finish(self, listed: Sequence[str], is_usable: bool, edit: Edit) -> Counter[str]:
        """Update the indexed galaxies, all or none, and remember what the run was given."""
        for item, reason in self._scan.skipped:
            edit.set_skipped(item, reason, self._run)
        if not is_usable:
            return Counter()
        edit.add_sources(self._inputs.paths)
        for path, cut in self._scan.cuts.items():
            edit.set_cut(path, cut)
        edit.manifest.choices, updated, table = self._inputs.choices, 0, self._table.authority(edit)
        for ids in batches(dict.fromkeys([*listed, *self._scan.own_labels])):
            rows = {name: edit.row_of(name) for name in ids}
            galaxies = [(name, edit.record(row).path) for name, row in rows.items()]
            entries = self._join.entries(galaxies) if self._join else {}
            for name, path in galaxies:
                earlier = record = edit.record(rows[name])
                if name in self._scan.own_labels:
                    record = self._with_own_label(edit, record, self._scan.own_labels[name], is_new=False)
                record = self._table.apply(table, record, entries.get((name, path)), is_new=False)
                if record != earlier:
                    edit.update(rows[name], record)
                    updated += record.filterable() != earlier.filterable() and record.id not in self._replaced
            edit.settle()
        return Counter(updated=updated, corrections=table.corrections_kept, own_labels=table.own_labels_kept)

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
