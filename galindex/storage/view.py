"""Reading one slot of the store inside one transaction."""

import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import lmdb
import numpy as np
import orjson

from galindex.errors import DamagedIndexError, GalindexError
from galindex.storage import columns, layout
from galindex.storage.environment import Environment
from galindex.storage.layout import Manifest, Record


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

    def find_place(self, place: str) -> int | None:
        found = self.get("places", layout.text_key(place))
        return None if found is None else layout.key_row(found)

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
        return _decode_record(self.get("records", layout.row_key(row)))

    def records(self) -> Iterator[tuple[int, Record]]:
        for key, value in self.entries("records"):
            yield layout.key_row(key), _decode_record(value)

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
        """One value per row number: float64 with NaN, or UTF-8 bytes with b"", where it is missing."""
        chunks = range(-(-self.manifest.rows // columns.CHUNK_ROWS))
        stored = [self.get("columns", columns.chunk_key(name, chunk)) for chunk in chunks]
        return columns.decode_column(stored, self.manifest.rows)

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

    def model_arrays(self) -> dict[str, np.ndarray]:
        stored = io.BytesIO(self.get("blobs", layout.MODEL_BLOB))
        try:
            with np.load(stored, allow_pickle=False) as arrays:
                return dict(arrays)
        except Exception as error:  # the zip and .npy readers raise every kind on altered bytes
            raise DamagedIndexError("the index's model is damaged; run `galindex info --check`") from error

    def sources(self) -> list[str]:
        """What `build` and `ingest` have been pointed at."""
        cursor = self._txn.cursor(self._tables["blobs"])
        entries: Iterable[Any] = cursor if cursor.set_range(layout.SOURCE_PREFIX) else ()
        named = itertools.takewhile(lambda entry: entry[0].startswith(layout.SOURCE_PREFIX), entries)
        return sorted(name.decode(errors="replace") for _, name in named)

    def has_source(self, source: str) -> bool:
        return self.get("blobs", layout.source_key(source)) is not None

    def skip_reason(self, item: str) -> str | None:
        stored = self.get("skipped", layout.text_key(item))
        return stored and orjson.loads(stored)["reason"]

    def skipped(self) -> list[dict[str, Any]]:
        """Each item that was refused and has not been stored since, with its reason and run."""
        found = (orjson.loads(value) for _, value in self.entries("skipped"))
        return sorted(found, key=lambda entry: (entry["run"], entry["item"]))


def _decode_record(stored: bytes | None) -> Record:
    try:
        return Record(*orjson.loads(stored or b""))
    except (ValueError, TypeError) as error:
        raise DamagedIndexError("a record in the index is damaged; run `galindex info --check`") from error


def stored_manifest(environment: Environment, txn: lmdb.Transaction, name: bytes) -> Manifest | None:
    stored = txn.get(name, db=environment.tables[layout.META_TABLE])
    return None if stored is None else Manifest.decode(bytes(stored))
