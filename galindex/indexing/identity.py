"""The rules of identity: which galaxy an image is, and what storing it does. None of them drops an id."""

import os
from collections.abc import Container
from typing import Literal

from galindex.errors import BadImageError
from galindex.features.description import Description
from galindex.images.formats import id_of
from galindex.images.source import Source, aim_of
from galindex.store.edit import Edit
from galindex.store.layout import Record

Verdict = Literal["added", "replaced", "moved", "renamed", "unchanged", "copy"]


def claim(galaxy_id: str, location: str) -> int:
    """Stands for one image among a run's inputs. A hash takes less memory."""
    return hash((galaxy_id, location))


def is_named_by_file(record: Record) -> bool:
    return record.id in (id_of(record.path), os.path.basename(record.path))


def source_of(record: Record) -> Source:
    return Source(record.id, record.path if record.location else "", record.signature, record.part or {})


def is_as_stored(record: Record, source: Source) -> bool:
    return (record.location, record.signature, record.part or {}) == (
        source.location,
        source.signature,
        source.part,
    )


def is_measured_anew(record: Record, source: Source, new: Description) -> bool:
    """Whether the same picture has another position or pixel scale, and that changes what was measured."""
    was, now = (record.radius, record.flags, record.measured), (new.radius, new.flags, new.measured)
    return aim_of(record.part) != aim_of(source.part) and was != now


def judge(edit: Edit, source: Source, content: str, inputs: Container[int]) -> tuple[Verdict, int | None]:
    """What to do with a picture, and to which row. `inputs` holds the `claim` of each image of the run."""
    row = edit.find_id(source.id)
    if row is None:
        here = edit.record_at(source.location)
        if here and here.content == content and is_named_by_file(here):
            return "renamed", edit.find_id(here.id)
        return "added", None
    record = edit.record(row)
    if record.location == source.location:
        return "unchanged" if record.content == content else "replaced", row
    if record.content != content:
        reason = f"its id {source.id!r} already belongs to another picture, {record.path}"
        raise BadImageError(str(source), f"{reason}; rename it, or `remove` that id first")
    if claim(record.id, record.location) not in inputs:
        return "moved", row
    if source.label and record.own_label not in (None, source.label):
        raise BadImageError(
            str(source), f"it is {source.label!r} here and {record.own_label!r} as {record.path}; keep one"
        )
    return "copy", row


def vacate(edit: Edit, source: Source, row: int | None) -> None:
    """A galaxy whose file now shows another stays in the index, with no file."""
    if (here := edit.record_at(source.location)) and (other := edit.row_of(here.id)) != row:
        edit.update(other, here._replace(location="", signature=""))


def located(record: Record, source: Source) -> Record:
    return record._replace(
        path=source.path, signature=source.signature, part=source.part or None, location=source.location
    )
