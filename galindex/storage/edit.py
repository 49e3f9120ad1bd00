"""Changing one slot inside one transaction, with its counts, columns and checksums kept in step."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path

import lmdb
import numpy as np
import orjson

from galindex.errors import GalindexError
from galindex.storage import columns, layout, vector_files
from galindex.storage.environment import Environment
from galindex.storage.layout import Manifest, Record
from galindex.storage.view import View


class Edit(View):
    """A view that can write. Nothing is visible to others until the transaction commits."""

    def __init__(self, environment: Environment, txn: lmdb.Transaction, manifest: Manifest) -> None:
        super().__init__(environment, txn, manifest)
        self.first_new_row = manifest.rows
        self._changed: dict[int, Record | None] = {}

    @property
    def changes_galaxies(self) -> bool:
        return bool(self._changed)

    def add(self, record: Record, descriptor: np.ndarray, preview: bytes = b"") -> None:
        row = self.manifest.rows
        self.manifest.rows += 1
        self.manifest.run = record.run
        self.set_descriptor(row, descriptor, preview)
        self._enter(row, record)

    def set_descriptor(self, row: int, descriptor: np.ndarray, preview: bytes) -> None:
        """Only for a row that has no searched vector yet."""
        self._put("descriptors", layout.row_key(row), descriptor.astype("<f4", copy=False).tobytes())
        if preview:
            self._put("previews", layout.row_key(row), preview)

    def update(self, row: int, record: Record) -> None:
        self._withdraw(row)
        self._enter(row, record)

    def remove(self, row: int) -> None:
        self._withdraw(row)
        for table in ("records", "descriptors", "previews"):
            self._put(table, layout.row_key(row), None)

    def set_skipped(self, item: str, reason: str, run: int) -> None:
        entry = {"item": layout.text_bytes(item).decode(), "reason": layout.text_bytes(reason).decode()}
        self._put("skipped", layout.text_key(item), orjson.dumps(entry | {"run": run}))

    def forget_skipped(self, item: str) -> None:
        self._put("skipped", layout.text_key(item), None)

    def add_sources(self, sources: Iterable[str]) -> None:
        for source in sources:
            self._put("blobs", layout.source_key(source), layout.text_bytes(source))

    def set_model(self, arrays: Mapping[str, np.ndarray]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        self._put("blobs", layout.MODEL_BLOB, buffer.getvalue())

    def append_vectors(self, folder: Path, parts: Mapping[str, np.ndarray]) -> None:
        """Store the searched form of the rows that this edit added."""
        vector_files.append(folder, self.manifest.searched_files, self.first_new_row, parts)

    def finish(self) -> None:
        """Bring the columns and the list of removed rows up to date."""
        if len(self.manifest.classes) > layout.MAX_CLASSES:
            raise GalindexError(f"the index would have {layout.TOO_MANY_CLASSES}")
        for chunk in {row // columns.CHUNK_ROWS for row in self._changed}:
            self._rewrite_columns(chunk)
        if removed := [row for row, record in self._changed.items() if record is None]:
            self._put("blobs", layout.REMOVED_BLOB, np.append(self.removed, removed).astype("<i8").tobytes())

    def _enter(self, row: int, record: Record) -> None:
        self._put("records", layout.row_key(row), record.encode())
        self._link(record, layout.row_key(row))
        self._changed[row] = record

    def _withdraw(self, row: int) -> None:
        self._link(self.record(row), None)
        self._changed[row] = None

    def _link(self, record: Record, key: bytes | None) -> None:
        """Enter a record in the look-up tables and counts, or with no key, take it out of them."""
        self._put("ids", layout.id_key(record.id), key)
        if record.place:
            self._put("places", layout.text_key(record.place), key)
        step = 1 if key else -1
        self.manifest.count += step
        for counts, name in ((self.manifest.classes, record.label), (self.manifest.kinds, record.kind)):
            if name:
                counts[name] = counts.get(name, 0) + step
                if not counts[name]:
                    del counts[name]

    def _rewrite_columns(self, chunk: int) -> None:
        first = chunk * columns.CHUNK_ROWS
        records = [
            self._changed.get(row) or (self.record(row) if self.has_row(row) else None)
            for row in range(first, min(first + columns.CHUNK_ROWS, self.manifest.rows))
        ]
        encoded = columns.encode_chunks(records)
        self.manifest.columns = [*dict.fromkeys([*self.manifest.columns, *encoded])]
        for name in self.manifest.columns:
            key = columns.chunk_key(name, chunk)
            if self.get("columns", key) != encoded.get(name):
                self._put("columns", key, encoded.get(name))

    def _put(self, table: str, key: bytes, value: bytes | None) -> None:
        """Set or, with None, delete an entry."""
        handle, checksum = self._tables[table], self.manifest.checksums.get(table, 0)
        if value is None:
            old = self._txn.pop(key, db=handle)
        else:
            old = self._txn.replace(key, value, db=handle)
            checksum ^= layout.entry_checksum(key, value)
        if old is not None:
            checksum ^= layout.entry_checksum(key, bytes(old))
        self.manifest.checksums[table] = checksum
