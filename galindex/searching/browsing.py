"""Paging through the collection."""

import numpy as np

from galindex.results import Gallery
from galindex.searching.queries import galaxy_at
from galindex.searching.search import checked_k, passing_rows
from galindex.storage.reader import Snapshot


def gallery(snapshot: Snapshot, count: int, start: int, where: str | None, seed: int | None) -> Gallery:
    count, start = checked_k(count, "count"), checked_k(start, "start", 0)
    rows = passing_rows(snapshot, where)[::-1]
    if seed is not None:
        rows = np.random.default_rng(checked_k(seed, "seed", 0)).permutation(rows)
    return Gallery(len(rows), [galaxy_at(snapshot, row) for row in rows[start : start + count]])
