"""Reading the indexed images again, for a recipe that needs descriptors which the store lacks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

from galindex.errors import BadImageError, GalindexError
from galindex.features.description import Description
from galindex.features.job import Outcome, Task, describe_all
from galindex.images.files import file_on_disk
from galindex.indexing.batching import BATCH_ROWS, batches
from galindex.indexing.identity import is_named_by_file, source_of
from galindex.inputs.inputs import Inputs
from galindex.store.edit import Edit
from galindex.store.writer import Writer


class ImagesNeededError(GalindexError):
    def __init__(self, failures: Sequence[BadImageError]) -> None:
        super().__init__(failures)
        self.failures = failures
        self.cause = f"{len(failures):,} cannot be read, such as {failures[0].item}"

    def __str__(self) -> str:
        return (
            f"the images are needed again, and {self.cause}. Nothing was changed. "
            "`ingest` them again, or `remove` their ids"
        )


def redescribe(writer: Writer, inputs: Inputs) -> None:
    """Describe each galaxy of the draft that has no descriptor, read as it was when it was indexed."""
    total, gone = 0, []
    for task in _waiting(writer, inputs):
        total += 1
        if not os.path.isfile(file_on_disk(task.source.path)):
            gone.append(
                BadImageError(str(task.source) or task.source.id, f"the image of {task.source.id!r} is gone")
            )
    _refuse(gone)
    failures: list[BadImageError] = []
    with closing(
        describe_all(writer.manifest().pipeline, _waiting(writer, inputs), total, **inputs.workers)
    ) as outcomes:
        for batch in batches(outcomes):
            failures += writer.edit(partial(_store_batch, batch))
    _refuse(failures)


def _waiting(writer: Writer, inputs: Inputs) -> Iterator[Task]:
    rows, is_aimed = writer.manifest().rows, writer.manifest().pipeline.measures_all
    for first in range(0, rows, BATCH_ROWS):
        with writer.view() as view:
            block = range(first, min(first + BATCH_ROWS, rows))
            records = [
                view.record(row) for row in block if view.has_row(row) and not view.has_descriptor(row)
            ]
        for record in records:
            yield Task(inputs.aimed(source_of(record), record) if is_aimed else source_of(record))


def _store_batch(batch: Sequence[tuple[Task, Outcome]], edit: Edit) -> list[BadImageError]:
    failures = []
    for (source, *_), outcome in batch:
        if isinstance(outcome, BadImageError):
            failures.append(outcome)
        elif isinstance(outcome, Description):
            row = edit.row_of(source.id)
            record = edit.record(row)
            if outcome.content != record.content:
                if "row" in source.part or not (
                    source.part.get("box") or is_named_by_file(record)
                ):  # it may now be another galaxy
                    failures.append(BadImageError(str(source), f"it no longer shows {source.id!r}"))
                    continue
                record = record._replace(signature="")
            edit.update(row, record._replace(part=source.part or None).described(outcome))
            edit.set_descriptor(row, outcome.features, outcome.preview)
    return failures


def _refuse(failures: Sequence[BadImageError]) -> None:
    if failures:
        raise ImagesNeededError(failures)
