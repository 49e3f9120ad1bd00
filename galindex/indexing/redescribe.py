"""Reading the indexed images again, for a recipe that needs descriptors which the store lacks."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

from galindex.describing.describe import Description
from galindex.describing.families import feature_names
from galindex.describing.workers import Job, Outcome, Task, describe_all
from galindex.errors import BadImageError, GalindexError
from galindex.indexing.ingest import BATCH_ROWS, BATCH_SECONDS, batches, described, stored_source
from galindex.indexing.inputs import InputOptions
from galindex.progress import log
from galindex.storage import layout
from galindex.storage.edit import Edit
from galindex.storage.layout import Record
from galindex.storage.writer import Writer


def redescribe(writer: Writer, job: Job, options: InputOptions) -> None:
    """Fill a draft with every published galaxy, newly described. The published index stays as it is."""
    with writer.view() as view:
        published, sources, skipped = view.manifest, view.sources(), view.skipped()
        gone = [record for _, record in view.records() if not os.path.exists(record.path)]
    _refuse([BadImageError(record.path, f"the image of {record.id!r} is gone") for record in gone])
    purpose = f"redescribe {published.checksums.get('records')}"
    writer.start_draft([*job.families], feature_names(job.families), purpose)
    draft = writer.manifest()
    assert draft is not None
    waiting: dict[str, Record] = {}

    def tasks() -> Iterator[Task]:
        for first in range(0, published.rows, BATCH_ROWS):
            with writer.view(layout.PUBLISHED) as old:
                rows = range(first, min(first + BATCH_ROWS, published.rows))
                records = [old.record(row) for row in rows if old.has_row(row)]
            with writer.view() as new:
                records = [record for record in records if new.find_id(record.id) is None]
            for record in records:
                waiting[record.id] = record
                yield Task(stored_source(record))

    def store(batch: Sequence[tuple[Record, Outcome]], edit: Edit) -> None:
        for record, outcome in batch:
            if isinstance(outcome, Description):
                edit.add(described(record, outcome), outcome.features, outcome.preview)

    total, failures = published.count - draft.count, []
    outcomes = describe_all(
        job, tasks(), total, workers=options.get("workers"), scheduler=options.get("scheduler")
    )
    for batch in batches(outcomes, BATCH_SECONDS):
        failures += [outcome for _, outcome in batch if isinstance(outcome, BadImageError)]
        writer.edit(partial(store, [(waiting.pop(task.source.id), outcome) for task, outcome in batch]))
    _refuse(failures)

    def carry_over(edit: Edit) -> None:
        edit.add_sources(sources)
        for entry in skipped:
            edit.manifest.run = entry["run"]
            edit.set_skipped(entry["item"], entry["reason"])
        edit.manifest.run = published.run

    writer.edit(carry_over)


def _refuse(failures: Sequence[BadImageError]) -> None:
    for failure in failures:
        log.warning(str(failure))
    if failures:
        raise GalindexError(
            f"the new recipe needs the images again, and {len(failures):,} cannot be read, such as "
            f"{failures[0].item}. Nothing was changed. `ingest` their new folder, or `remove` their ids"
        )
