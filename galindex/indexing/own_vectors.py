"""Storing a user's own embeddings in place of images."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import orjson
from xxhash import xxh3_64

from galindex.catalogues.labels import spelled_like
from galindex.errors import GalindexError
from galindex.indexing.own_labels import inheriting
from galindex.indexing.report import IngestReport
from galindex.indexing.table_update import TableUpdate, check_class_limit
from galindex.inputs.inputs import Inputs
from galindex.inputs.options import PathLike
from galindex.model.fitted import Fitted
from galindex.neighbours.exact import MAX_MAGNITUDE
from galindex.progress import progress
from galindex.store.columns import CHUNK_ROWS
from galindex.store.edit import Edit
from galindex.store.layout import Record
from galindex.store.writer import Writer

if TYPE_CHECKING:
    from galindex.catalogues.catalogue import Entry

MAX_DIMENSIONS = 4096  # with labels, the time to select features grows with its cube
BATCH_VALUES = 1 << 22


class OwnVectors:
    """A matrix with one row for each row of a table, checked before anything is stored."""

    def __init__(self, vectors: PathLike | np.ndarray, inputs: Inputs) -> None:
        self._vectors, self._inputs, self._catalogue = vectors, inputs, (catalogue := inputs.catalogue)
        self.name = str(vectors) if isinstance(vectors, str | os.PathLike) else "the array of vectors"
        matrix = self._matrix()
        if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "fiu":
            raise GalindexError(
                f"{self.name}: shape {matrix.shape}, type {matrix.dtype}; give one row of numbers per galaxy"
            )
        self.count, self.dimensions = matrix.shape
        if self.dimensions > MAX_DIMENSIONS:
            raise GalindexError(
                f"{self.name}: {self.dimensions:,} dimensions, and the limit is {MAX_DIMENSIONS:,}; "
                "reduce them first"
            )
        if catalogue is not None and len(catalogue) != self.count:
            raise GalindexError(
                f"{self.name} has {self.count:,} rows and {catalogue.name} has {len(catalogue):,}; "
                "give one vector for each row of the table, in its order"
            )
        self.features = [f"v{number}" for number in range(self.dimensions)]
        self._step = min(max(1, BATCH_VALUES // self.dimensions // CHUNK_ROWS), 10) * CHUNK_ROWS
        self.identity = (
            f"{self.count} × {self.dimensions} vectors whose values and ids hash to {self._hash()}"
        )

    def store(
        self, writer: Writer, run: int, fitted: Fitted | None, *, restore: bool = False
    ) -> IngestReport:
        """Add the rows. An id that is already indexed takes the new vector and values."""
        counts, catalogue = Counter[str](), self._catalogue
        with writer.view() as view:
            table, has_removals = TableUpdate(self._inputs, view), any(view.removals())
            if catalogue and catalogue.has_labels:
                check_class_limit(view, catalogue.classes, lambda: catalogue.ids)

        def store_block(entries: "Sequence[Entry]", block: np.ndarray, edit: Edit) -> Counter[str]:
            counts, authority, classes = Counter[str](), table.authority(edit), edit.manifest.classes
            source = authority.number if catalogue else None
            for entry, vector in zip(entries, block, strict=True):
                if (row := edit.find_id(entry.id)) is not None:
                    earlier = edit.record(row)
                    counts += _update(
                        edit, row, table.apply(authority, earlier, entry, is_new=False), vector, run
                    )
                    continue
                if removed := edit.removal(id=entry.id) if has_removals else None:
                    if not restore and removed.content == vector_hash(vector):
                        counts["left_out"] += 1
                        continue
                    edit.set_removal(removed, is_removed=False)
                label = entry.label and spelled_like(
                    entry.label, classes
                )  # the hot path, with nothing to merge
                values = entry.id, label, entry.ra, entry.dec, entry.columns or None, run
                edit.add(
                    inheriting(Record(*values, label_source=source if label else None), removed, edit), vector
                )
                counts["added"] += 1
            edit.append_vectors(writer.folder, fitted)
            edit.manifest.choices = self._inputs.choices
            return counts + Counter(
                corrections=authority.corrections_kept, own_labels=authority.own_labels_kept
            )

        with progress("Storing vectors", self.count) as advance:
            for first in range(0, self.count, self._step):
                block = self._block(first)
                counts += writer.edit(
                    partial(store_block, self._entries(range(first, first + len(block))), block)
                )
                advance(len(block))
        writer.edit(lambda edit: edit.add_sources([self.identity]))
        table.report(counts)
        return IngestReport(**counts, skipped=[])

    def _hash(self) -> str:
        """Hash the vectors with their ids, and on the way refuse a row that cannot be indexed."""
        digest = xxh3_64()
        ids = self._distinct_ids()
        for first in range(0, self.count, self._step):
            block = self._block(first)
            rows = range(first, first + len(block))
            names = ids[first : rows.stop] if ids else list(map(str, rows))
            digest.update(block.data)
            digest.update(orjson.dumps(names))
            sound = (np.abs(block) <= MAX_MAGNITUDE).all(axis=1)
            if not sound.all():
                bad = int(sound.argmin())
                raise GalindexError(
                    f"{self.name}: row {rows[bad]} (counting from 0; id {names[bad]!r}) has a value that is "
                    f"not finite or is beyond {MAX_MAGNITUDE:g}; correct or drop that row"
                )
        return digest.hexdigest()

    def _distinct_ids(self) -> list[str]:
        if self._catalogue is None:
            return []
        ids = self._catalogue.ids
        del self._catalogue.ids  # its cache, which would hold millions of strings for the whole build
        if len(set(ids)) < len(ids):
            repeated, times = Counter(ids).most_common(1)[0]
            raise GalindexError(
                f"{self._catalogue.name}: the id {repeated!r} is in {times} rows; give each vector its own id"
            )
        return ids

    def _entries(self, rows: Sequence[int]) -> "list[Entry]":
        from galindex.catalogues.catalogue import Entry

        if self._catalogue is None:
            return [Entry(str(row), None, None, None, {}) for row in rows]
        return self._catalogue.entries(rows)

    def _block(self, first: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.array(self._matrix()[first : first + self._step], dtype=np.float32, order="C")

    def _matrix(self) -> np.ndarray:
        """Mapped anew for each block, so that the pages already read do not stay in this process."""
        return load_vectors(self._vectors)


def load_vectors(vectors: PathLike | np.ndarray) -> np.ndarray:
    if not isinstance(vectors, str | os.PathLike):
        return np.asarray(vectors)
    try:
        return np.lib.format.open_memmap(os.path.expanduser(vectors), mode="r")
    except (OSError, ValueError) as error:
        raise GalindexError(f"{vectors} cannot be read as a .npy array of numbers: {error}") from error


def vector_hash(vector: np.ndarray) -> str:
    return xxh3_64(vector.astype("<f4").tobytes()).hexdigest()


def _update(edit: Edit, row: int, record: Record, vector: np.ndarray, run: int) -> Counter[str]:
    if not np.array_equal(edit.descriptors([row])[0], vector):
        edit.drop(row)
        edit.add(record._replace(run=run), vector)
        return Counter(replaced=1)
    if record == edit.record(row):
        return Counter(unchanged=1)
    edit.update(row, record)
    return Counter(unchanged=1, updated=1)
