"""Changing one slot inside one transaction, with its counts, columns and checksums kept in step."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
import orjson

from galindex.model.fitted import Fitted
from galindex.store import columns, format_1, layout, vector_files
from galindex.store.environment import Environment
from galindex.store.layout import Manifest, Record
from galindex.store.view import View

SMALLEST_PAGE = 4000  # bytes of data


class Edit(View):
    """A view that can write. Nothing is visible to others until the transaction commits."""

    def __init__(self, environment: Environment, txn: lmdb.Transaction, manifest: Manifest) -> None:
        super().__init__(environment, txn, manifest)
        self.first_new_row, self.changes_galaxies = manifest.rows, False
        self._first_classes = set(manifest.classes)
        self._changed: dict[int, Record | None] = {}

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
        earlier = self._withdraw(row)
        self.manifest.is_relabelled |= earlier.label not in (None, record.label)
        self._enter(row, record)

    def drop(self, row: int) -> None:
        """Delete a row, as when its galaxy gets a new one."""
        self._withdraw(row)
        for table in ("records", "descriptors", "previews"):
            self._put(table, layout.row_key(row), None)

    def set_removal(self, record: Record, *, is_removed: bool) -> None:
        """Remember or forget that the user does not want this picture."""
        for location in {"", record.location}:
            self._put(
                "blobs", layout.removal_key(record.id, location), record.encode() if is_removed else None
            )

    def set_skipped(self, item: str, reason: str, run: int) -> None:
        entry = {"item": layout.text_bytes(item).decode(), "reason": layout.text_bytes(reason).decode()}
        self._put("skipped", layout.text_key(item), orjson.dumps(entry | {"run": run}))

    def forget_skipped(self, item: str) -> None:
        self._put("skipped", layout.text_key(item), None)

    def add_sources(self, sources: Iterable[str]) -> None:
        for source in sources:
            self._put("blobs", layout.source_key(source), layout.text_bytes(source))

    def set_cut(self, path: str, cut: dict[str, Any] | None) -> None:
        self._put("blobs", layout.FIELD_PREFIX + layout.text_key(path), orjson.dumps(cut) if cut else None)

    def set_model(self, fitted: Fitted, *, is_trained: bool = True) -> None:
        """`is_trained` says that its classifier knows the labels as they stand."""
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **fitted.to_arrays())
        self._put("blobs", layout.MODEL_BLOB, buffer.getvalue())
        self.manifest.is_relabelled &= not is_trained

    def copy_from(self, other: View, table: str) -> None:
        """For a table that names no rows, but for the list of those removed."""
        for key, value in other.entries(table):
            if (table, key) != ("blobs", layout.REMOVED_BLOB):
                self._put(table, key, value)

    def append_vectors(self, folder: Path, fitted: Fitted | None) -> None:
        """Make the rows that this edit added searchable. A build has no model yet."""
        if fitted and self.manifest.rows > self.first_new_row:
            features = self.descriptors(range(self.first_new_row, self.manifest.rows))
            parts = fitted.searched_form(features, self.first_new_row)
            vector_files.append(folder, self.manifest.searched_files, self.first_new_row, parts)

    def settle(self) -> None:
        """Bring the columns and the list of removed rows up to date. A long edit calls it to free memory."""
        self.manifest.is_relabelled |= not self._first_classes.issuperset(self.manifest.classes)
        for chunk in {row // columns.CHUNK_ROWS for row in self._changed}:
            self._rewrite_columns(chunk)
        if removed := [row for row, record in self._changed.items() if record is None]:
            self.removed = np.append(self.removed, removed).astype("<i8")
            self._put("blobs", layout.REMOVED_BLOB, self.removed.tobytes())
        self.changes_galaxies |= bool(self._changed)
        self._changed = {}

    def upgrade(self) -> None:
        """From format 1."""
        for row in range(self.manifest.rows):
            if self.has_row(row) and (record := format_1.upgraded_record(old := self.record(row))) != old:
                self.update(row, record)
            if len(self._changed) == 10 * columns.CHUNK_ROWS:
                self.settle()
        self.manifest.format = layout.FORMAT_VERSION

    def _enter(self, row: int, record: Record) -> None:
        self._put("records", layout.row_key(row), record.encode())
        self._link(record, layout.row_key(row))
        self._changed[row] = record

    def _withdraw(self, row: int) -> Record:
        self._link(record := self.record(row), None)
        self._changed[row] = None
        return record

    def _link(self, record: Record, key: bytes | None) -> None:
        """Enter a record in the look-up tables and counts, or with no key, take it out of them."""
        self._put("ids", layout.id_key(record.id), key)
        if record.former_id:
            self._put("ids", layout.id_key(record.former_id), key)
        if record.location:
            self._put("places", layout.text_key(record.location), key)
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
            if old is not None and len(old) > max(len(value), SMALLEST_PAGE):
                # LMDB would keep the spare pages of a long value, which its own checker takes for damage.
                self._txn.delete(key, db=handle)
                self._txn.put(key, value, db=handle)
        if old is not None:
            checksum ^= layout.entry_checksum(key, bytes(old))
        self.manifest.checksums[table] = checksum
