"""Storing a user's own embeddings in place of images."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from xxhash import xxh3_64

from galindex.errors import GalindexError
from galindex.indexing.ingest import append_vectors
from galindex.indexing.inputs import PathLike
from galindex.indexing.join import with_entry
from galindex.progress import progress
from galindex.results import IngestReport
from galindex.searching.fitted import Fitted
from galindex.storage.columns import CHUNK_ROWS
from galindex.storage.edit import Edit
from galindex.storage.layout import Record
from galindex.storage.writer import Writer
from galindex.tables.catalogue import Catalogue, Entry
from galindex.tables.labels import spelled_like

MAX_DIMENSIONS = 8192
MAX_MAGNITUDE = 1e15  # squared and summed, it stays within float32
BATCH_VALUES = 1 << 22


def vector_features(dimensions: int) -> list[str]:
    return [f"v{number}" for number in range(dimensions)]


class OwnVectors:
    """A matrix with one row for each row of a table, checked before anything is stored."""

    def __init__(self, vectors: PathLike | np.ndarray, catalogue: Catalogue | None) -> None:
        self._path = None if isinstance(vectors, np.ndarray) else vectors
        self._array = vectors if isinstance(vectors, np.ndarray) else None
        self.name = "the vectors" if self._path is None else str(self._path)
        self._catalogue = catalogue
        matrix = self._matrix()
        if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "fiu":
            raise GalindexError(
                f"{self.name}: shape {matrix.shape}, type {matrix.dtype}; need rows of numbers"
            )
        self.count, self.dimensions = matrix.shape
        if self.dimensions > MAX_DIMENSIONS:
            raise GalindexError(
                f"{self.name}: {self.dimensions:,} dimensions; the limit is {MAX_DIMENSIONS:,}"
            )
        if catalogue is not None and len(catalogue) != self.count:
            raise GalindexError(
                f"{self.name} has {self.count:,} rows and {catalogue.name} has {len(catalogue):,} distinct "
                "ones; give one vector for each row of the table, in its order"
            )
        self._step = max(1, BATCH_VALUES // self.dimensions // CHUNK_ROWS) * CHUNK_ROWS
        self._step = min(self._step, 10 * CHUNK_ROWS)
        digest = xxh3_64()
        for first in range(0, self.count, self._step):
            block = self._block(first)
            digest.update(block.data)
            sound = (np.abs(block) <= MAX_MAGNITUDE).all(axis=1)
            if not sound.all():
                row = first + int(sound.argmin())
                raise GalindexError(
                    f"{self.name}: row {row} (counting from 0; id {self._entries([row])[0].id!r}) has a "
                    f"value that is not finite or is beyond {MAX_MAGNITUDE:g}"
                )
        self.identity = f"{self.count} × {self.dimensions} vectors with hash {digest.hexdigest()}"

    def store(self, writer: Writer, fitted: Fitted | None) -> IngestReport:
        """Add the rows. An id that is already indexed takes the new vector and values."""
        report = IngestReport()
        with progress("Storing vectors", self.count) as advance:
            for first in range(0, self.count, self._step):
                block = self._block(first)
                entries = self._entries(range(first, first + len(block)))
                done = writer.edit(partial(self._store_block, writer, fitted, entries, block, not first))
                for name in ("added", "replaced", "unchanged", "updated"):
                    setattr(report, name, getattr(report, name) + getattr(done, name))
                advance(len(block))
        return report

    def _store_block(
        self,
        writer: Writer,
        fitted: Fitted | None,
        entries: Sequence[Entry],
        block: np.ndarray,
        is_first: bool,
        edit: Edit,
    ) -> IngestReport:
        report = IngestReport()
        edit.manifest.run += is_first
        has_labels = self._catalogue is not None and self._catalogue.has_labels
        for entry, vector in zip(entries, block, strict=True):
            label = entry.label and spelled_like(entry.label, edit.manifest.classes)
            row = edit.find_id(entry.id)
            if row is None:
                columns = entry.columns or None
                edit.add(Record(entry.id, label, entry.ra, entry.dec, columns, edit.manifest.run), vector)
                report.added += 1
                continue
            earlier = edit.record(row)
            record = with_entry(earlier, entry._replace(label=label), has_labels)
            if not np.array_equal(edit.descriptors([row])[0], vector):
                edit.remove(row)
                edit.add(record._replace(run=edit.manifest.run), vector)
                report.replaced += 1
                continue
            report.unchanged += 1
            if record != earlier:
                edit.update(row, record)
                report.updated += 1
        append_vectors(writer, edit, fitted)
        return report

    def _entries(self, rows: Sequence[int]) -> list[Entry]:
        if self._catalogue is None:
            return [Entry(str(row), None, None, None, {}) for row in rows]
        return self._catalogue.entries(rows)

    def _block(self, first: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.array(self._matrix()[first : first + self._step], dtype=np.float32, order="C")

    def _matrix(self) -> np.ndarray:
        """Mapped anew for each block, so that the pages already read do not stay in this process."""
        if self._path is None:
            return np.asarray(self._array)
        try:
            return np.lib.format.open_memmap(self._path, mode="r")
        except (OSError, ValueError) as error:
            raise GalindexError(f"{self.name} cannot be read as a .npy array of numbers: {error}") from error
