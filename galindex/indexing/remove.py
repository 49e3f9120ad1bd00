"""Taking galaxies out of an index."""

from collections.abc import Sequence
from pathlib import Path

from galindex.indexing.own_vectors import vector_hash
from galindex.indexing.retrain import retrain_classifier
from galindex.indexing.upkeep import keep_up
from galindex.store.edit import Edit
from galindex.store.writer import writing


def remove_from(folder: Path, ids: Sequence[str]) -> int:
    """Remove all of the galaxies or, if an id is unknown, none. Later runs leave their pictures out."""

    def remove(edit: Edit) -> int:
        rows = dict.fromkeys(map(edit.row_of, ids))
        for row in rows:
            record = edit.record(row)
            content = record.content or vector_hash(edit.descriptors([row])[0])
            edit.set_removal(record._replace(content=content, columns=None, overruled=None), is_removed=True)
            edit.drop(row)
        return len(rows)

    with writing(folder) as writer:
        count = writer.edit(remove)
        retrain_classifier(writer)
        keep_up(writer)
    return count
