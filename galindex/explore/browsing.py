"""Paging through the collection, and what its columns hold."""

import json

import numpy as np

from galindex.catalogues.abbreviation import LONGEST
from galindex.errors import GalindexError, whole_number
from galindex.query.queries import galaxy_at
from galindex.query.search import passing_rows
from galindex.results import Galaxies, Gallery
from galindex.store.reader import Snapshot

EXAMPLE_ROWS = 200


def gallery(
    snapshot: Snapshot, count: int, start: int, where: str | None, seed: int | None, after: str | None
) -> Gallery:
    count, start = whole_number(count, "count"), whole_number(start, "start", 0)
    rows = passing_rows(snapshot, where)
    keys = ~rows.astype(np.uint64) if seed is None else lots(snapshot, rows, whole_number(seed, "seed", 0))
    if after is not None and not (after.isdecimal() and len(after) <= 20 and int(after) < 1 << 64):
        raise GalindexError(f"after is {after!r}; it must be the `end` of a page")
    later = np.arange(len(rows)) if after is None else np.flatnonzero(keys > np.uint64(after))
    page = later[lowest(keys[later], start + count)[start:]]
    end = str(keys[page[-1]]) if start + count < len(later) else None
    return Gallery(len(rows), Galaxies(galaxy_at(snapshot, row) for row in rows[page]), end)


def lots(snapshot: Snapshot, rows: np.ndarray, seed: int) -> np.ndarray:
    """A random number for each galaxy, which goes by its id and so outlives any change (SplitMix64)."""
    ids = snapshot.column("id")[rows]
    words = (
        ids.astype(f"S{-(-ids.itemsize // 8) * 8}")
        .view(np.uint32)
        .reshape(len(ids), -(-ids.itemsize // 8) * 2)
    )
    drawn = np.einsum(
        "ij,j->i", words, np.random.SeedSequence(0).generate_state(LONGEST // 4, np.uint64)[: words.shape[1]]
    )
    drawn += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        drawn = (drawn ^ (drawn >> np.uint64(shift))) * np.uint64(factor)
    return drawn


def lowest(keys: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` lowest, in order."""
    places = np.argpartition(keys, count)[:count] if count < len(keys) else np.arange(len(keys))
    return places[np.argsort(keys[places])]


def example_filters(snapshot: Snapshot) -> dict[str, str]:
    """For each column that has values, a condition that some galaxies pass."""
    rows = passing_rows(snapshot, None)
    sample = [snapshot.record(row).filterable() for row in rows[:: 1 + len(rows) // EXAMPLE_ROWS]]
    examples = {}
    for name in snapshot.manifest.all_columns:
        values = [value for one in sample if (value := one.get(name)) is not None]
        written = name if name.isidentifier() else f"`{name}`"
        if texts := [value for value in values if isinstance(value, str | bool)]:
            value = texts[0] if isinstance(texts[0], bool) else json.dumps(texts[0], ensure_ascii=False)
            examples[name] = f"{written} == {value}"
        elif values:
            middle = float(f"{np.quantile(values, 0.75):.2g}")
            examples[name] = f"{written} {'>=' if middle <= max(values) else '<'} {middle:g}"
    return examples
