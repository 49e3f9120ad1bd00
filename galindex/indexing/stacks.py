"""Ids for a stack that has none. They start as row numbers, and then follow the pictures if rows shift."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import cast

from galindex.errors import BadImageError
from galindex.features.job import Task, describe_all
from galindex.images.source import Source
from galindex.inputs.inputs import Inputs
from galindex.progress import log
from galindex.store.view import View

Found = Source | BadImageError


def following_pictures(found: Iterable[Found], view: View, inputs: Inputs) -> Iterator[Found]:
    for path, group in itertools.groupby(found, _numbered_stack):
        yield from _identified([*cast(Iterator[Source], group)], view, inputs) if path else group  # noqa: B031


def _numbered_stack(source: Found) -> str | None:
    return source.path if isinstance(source, Source) and source.stem else None


def _identified(rows: list[Source], view: View, inputs: Inputs) -> list[Source]:
    stored = (view.record_at(row.location) or view.removal(location=row.location) for row in rows)
    if all(
        not old or (old.signature, old.part) == (row.signature, row.part)
        for old, row in zip(stored, rows, strict=True)
    ):
        return rows
    path, signature = rows[0].path, rows[0].signature
    records = itertools.chain((record for _, record in view.records()), view.removals())
    known = {record.id: record for record in records if record.path == path and record.part}
    old_rows = {name: (record.part or {}).get("row") for name, record in known.items()}

    ids = {old_rows[name]: name for name, record in known.items() if record.signature == signature}
    unclaimed = defaultdict[str, list[str]](list)
    for name, record in known.items():
        unclaimed[record.content] += [name] * (record.signature != signature)
    tasks = [Task(row) for number, row in enumerate(rows) if number not in ids]
    for (row, *_), content in describe_all(
        view.manifest.pipeline, tasks, len(tasks), only_hashes=True, **inputs.workers
    ):
        if names := unclaimed.get(str(content)):
            ids[row.part["row"]] = names.pop(names.index(row.id) if row.id in names else 0)

    unused = (
        name for number in itertools.count(len(rows)) if (name := f"{rows[0].stem}_{number}") not in known
    )
    for number, row in enumerate(rows):
        if number not in ids:
            ids[number] = row.id if row.id not in known else next(unused)
    if shifted := [row for number, row in enumerate(rows) if ids[number] != row.id]:
        log.warning(
            f"{path} has no ids, and its rows have shifted or changed: row {shifted[0].part['row']} is "
            f"{ids[shifted[0].part['row']]}. Its galaxies keep their ids, and a table given with the stack "
            "is not applied to those; give it by itself, with the index's ids."
        )
    for row in shifted:
        if inputs.join:  # its ids could mean the old rows or the new
            inputs.join.withhold(row.id, path)
            inputs.join.withhold(ids[row.part["row"]], path)
    return [replace(row, id=ids[number]) for number, row in enumerate(rows)]
