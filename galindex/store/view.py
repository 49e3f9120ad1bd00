"""Reading one slot of the store inside one transaction."""

import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import lmdb
import numpy as np
import orjson

from galindex.catalogues.abbreviation import is_abbreviated
from galindex.catalogues.own_columns import own_column
from galindex.errors import DamagedIndexError, GalindexError
from galindex.model.fitted import Fitted
from galindex.model.svm import Svm
from galindex.store import columns, format_1, layout
from galindex.store.environment import Environment
from galindex.store.layout import Manifest, Record


class View:
    """The galaxies of one slot, as one transaction sees them."""

    def __init__(self, environment: Environment, txn: lmdb.Transaction, manifest: Manifest) -> None:
        self.manifest = manifest
        self._environment, self._txn = environment, txn  # the store stays shared while its handles live
        self._tables = {name: environment.tables[f"{manifest.slot}.{name}"] for name in layout.TABLES}

    def get(self, table: str, key: bytes) -> Any:
        return self._txn.get(key, db=self._tables[table])

    def entries(self, table: str) -> Iterator[tuple[Any, Any]]:
        return iter(self._txn.cursor(self._tables[table]))

    def find_id(self, galaxy_id: str) -> int | None:
        found = self.get("ids", layout.id_key(galaxy_id))
        return None if found is None else layout.key_row(found)

    def record_at(self, location: str) -> Record | None:
        found = self.get("places", layout.text_key(location))
        return None if found is None else self.record(layout.key_row(found))

    def record_of(self, galaxy_id: str) -> Record | None:
        row = self.find_id(galaxy_id)
        return None if row is None else self.record(row)

    def removal(self, *, id: str = "", location: str = "") -> Record | None:
        """What is remembered of a galaxy that the user took out, by its id or where it was."""
        stored = self.get("blobs", layout.removal_key(id, location))
        return stored and layout.decode_record(stored)

    def removals(self) -> Iterator[Record]:
        return map(layout.decode_record, self._blobs(layout.REMOVED_ID_PREFIX))

    def row_of(self, galaxy_id: str) -> int:
        row = self.find_id(galaxy_id)
        if row is None:
            example = next((f"; its ids look like {record.id!r}" for _, record in self.records()), "")
            raise GalindexError(f"no galaxy with id {galaxy_id!r} is in the index{example}")
        return row

    def has_row(self, row: int) -> bool:
        return self.get("records", layout.row_key(row)) is not None

    def has_descriptor(self, row: int) -> bool:
        return self.get("descriptors", layout.row_key(row)) is not None

    def record(self, row: int) -> Record:
        return layout.decode_record(self.get("records", layout.row_key(row)))

    def records(self) -> Iterator[tuple[int, Record]]:
        for key, value in self.entries("records"):
            yield layout.key_row(key), layout.decode_record(value)

    def ids(self, rows: Iterable[int]) -> list[str]:
        return [self.record(row).id for row in rows]

    def preview(self, row: int) -> bytes:
        """A small JPEG of the galaxy; empty in an index of the user's own vectors."""
        return self.get("previews", layout.row_key(row)) or b""

    def descriptors(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """The stored features of `rows`, as float32. NaN marks one that could not be measured."""
        width = len(self.manifest.features)
        table, blank = self._tables["descriptors"], bytes(4 * width)
        data = bytearray().join(self._txn.get(layout.row_key(row), blank, db=table) for row in rows)
        return np.frombuffer(data, "<f4").reshape(len(rows), width)

    def column(self, name: str) -> np.ndarray:
        """One value per row number: float64 with NaN, or abbreviated UTF-8 with b"", where it is missing."""
        if name not in self.manifest.columns:
            if name in self.manifest.features:
                return self._feature(self.manifest.features.index(name))
            if (own := own_column(name)) and own.kind is str:
                return np.zeros(self.manifest.rows, "S1")
        return columns.decode_column(self._chunks(name), self.manifest.rows)

    def texts(self, name: str, rows: np.ndarray) -> list[str | None]:
        """A text column's whole values in some rows."""
        column = self.column(name)
        if column.dtype.kind != "S":
            return [None] * len(rows)
        return [
            str(self.record(row).filterable()[name]) if is_abbreviated(text) else text.decode() or None
            for row, text in zip(rows.tolist(), column[rows].tolist(), strict=True)
        ]

    def holds_numbers(self, name: str) -> bool:
        return any(chunk and chunk[:1] == columns.NUMBERS for chunk in self._chunks(name))

    @cached_property
    def removed(self) -> np.ndarray:
        return np.frombuffer(self.get("blobs", layout.REMOVED_BLOB) or b"", "<i8")

    def present(self) -> np.ndarray:
        """For each row number, whether it still holds a galaxy."""
        present = np.ones(self.manifest.rows, dtype=bool)
        present[self.removed] = False
        return present

    def labelled(self) -> np.ndarray:
        """For each row number, whether it holds a galaxy with a label."""
        return self.column("label") != b"" if self.manifest.classes else np.zeros(self.manifest.rows, bool)

    def stored_model(self) -> Fitted:
        stored = io.BytesIO(self.get("blobs", layout.MODEL_BLOB))
        try:
            with np.load(stored, allow_pickle=False) as arrays:
                return Fitted.from_arrays(dict(arrays))
        except Exception as error:  # the zip and .npy readers raise every kind on altered bytes
            raise DamagedIndexError("the index's model is damaged; run `info(check=True)`") from error

    def is_outdated(self, fitted: Fitted) -> bool:
        """Whether its classifier was trained on other labels than the galaxies now have."""
        svm = fitted.model.classifier
        return isinstance(svm, Svm) and (
            self.manifest.is_relabelled or not self.manifest.classes.keys() >= {*svm.names}
        )

    def sources(self) -> list[str]:
        """What `build` and `ingest` have been pointed at."""
        return sorted(name.decode(errors="replace") for name in self._blobs(layout.SOURCE_PREFIX))

    def has_source(self, source: str) -> bool:
        return self.get("blobs", layout.source_key(source)) is not None

    def cut_of(self, path: str) -> dict[str, Any] | None:
        """The `cut` and `cutout_size` with which a file was last taken as a wide field."""
        return orjson.loads(self.get("blobs", layout.FIELD_PREFIX + layout.text_key(path)) or b"null")

    def skip_reason(self, item: str) -> str | None:
        stored = self.get("skipped", layout.text_key(item))
        return stored and orjson.loads(stored)["reason"]

    def skipped(self) -> list[dict[str, Any]]:
        """Each item that was refused and has not been stored since, with its reason and run."""
        found = (orjson.loads(value) for _, value in self.entries("skipped"))
        return sorted(found, key=lambda entry: (entry["run"], entry["item"]))

    def _feature(self, number: int) -> np.ndarray:
        part, values = slice(4 * number, 4 * number + 4), np.full(self.manifest.rows, np.nan)
        stored = self._txn.cursor(self._tables["descriptors"]).iternext(keys=False)
        values[self.present()] = np.frombuffer(b"".join([value[part] for value in stored]), "<f4")
        return values

    def _blobs(self, prefix: bytes) -> Iterator[bytes]:
        cursor = self._txn.cursor(self._tables["blobs"])
        entries: Iterable[Any] = cursor if cursor.set_range(prefix) else ()
        return (value for _, value in itertools.takewhile(lambda entry: entry[0].startswith(prefix), entries))

    def _chunks(self, name: str) -> Iterator[bytes | None]:
        numbers = range(-(-self.manifest.rows // columns.CHUNK_ROWS))
        return (self.get("columns", columns.chunk_key(name, number)) for number in numbers)


def stored_manifest(environment: Environment, txn: lmdb.Transaction, name: bytes) -> Manifest | None:
    stored = txn.get(name, db=environment.tables[layout.META_TABLE])
    if stored is None:
        return None
    values = layout.decode_manifest(bytes(stored))
    if "format" not in values:
        records = txn.cursor(environment.tables[f"{values['slot']}.records"]).iternext(keys=False)
        values = format_1.completed_manifest(values, map(layout.decode_record, records))
    return Manifest.from_json(values)
