"""Cutting long work into batches, each of which commits whole."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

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
