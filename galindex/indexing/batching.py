"""Cutting long work into batches, each of which commits whole."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from galindex.searching.fitted import Fitted
from galindex.storage.edit import Edit
from galindex.storage.writer import Writer

T = TypeVar("T")

BATCH_ROWS = 2000
BATCH_SECONDS = 2.0  # the most work that a crash can cost


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    batch: list[T] = []
    started = time.monotonic()
    for item in items:
        batch.append(item)
        if len(batch) == BATCH_ROWS or time.monotonic() - started > BATCH_SECONDS:
            yield batch
            batch, started = [], time.monotonic()
    if batch:
        yield batch


def append_vectors(writer: Writer, edit: Edit, fitted: Fitted | None) -> None:
    """Make the rows that `edit` added searchable. A build has no model yet."""
    if fitted and edit.manifest.rows > edit.first_new_row:
        features = edit.descriptors(range(edit.first_new_row, edit.manifest.rows))
        edit.append_vectors(writer.folder, fitted.searched_form(features, edit.first_new_row))
