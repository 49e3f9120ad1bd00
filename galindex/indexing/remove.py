"""Taking galaxies out of an index."""

from collections.abc import Sequence
from pathlib import Path

from galindex.storage.edit import Edit
from galindex.storage.writer import writing


def remove_from(folder: Path, ids: Sequence[str]) -> int:
    """Remove all of the galaxies or, if an id is unknown, none."""
    distinct = dict.fromkeys(ids)

    def remove(edit: Edit) -> None:
        for galaxy_id in distinct:
            edit.remove(edit.row_of(galaxy_id))

    with writing(folder) as writer:
        writer.edit(remove)
    return len(distinct)
