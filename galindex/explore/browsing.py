"""Paging through the collection."""

import numpy as np

from galindex.errors import whole_number
from galindex.query.queries import galaxy_at
from galindex.query.search import passing_rows
from galindex.results import Gallery, Results
from galindex.store.reader import Snapshot


def gallery(snapshot: Snapshot, count: int, start: int, where: str | None, seed: int | None) -> Gallery:
    count, start = whole_number(count, "count"), whole_number(start, "start", 0)
    rows = passing_rows(snapshot, where)[::-1]
    if seed is not None:
        rows = np.random.default_rng(whole_number(seed, "seed", 0)).permutation(rows)
    return Gallery(len(rows), Results(galaxy_at(snapshot, row) for row in rows[start : start + count]))
