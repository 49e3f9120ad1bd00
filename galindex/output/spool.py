"""A table that grows on disk, so that memory holds one batch or one column at a time."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from galindex.errors import GalindexError


class Spool(Mapping[str, Iterator[Any]]):
    """Its columns by name. One that a later batch brings is None in the earlier ones."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lasts as long as the table)
        weakref.finalize(self, self._file.close)
        self._places: dict[str, dict[int, tuple[int, int]]] = {name: {} for name in names}
        self.sizes: list[int] = []  # of the batches

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        try:
            for name in dict.fromkeys(name for row in rows for name in row):
                data, start = pickle.dumps([row.get(name) for row in rows]), self._file.tell()
                if self._file.write(data) < len(data):
                    raise OSError("the disk is full")
                self._places.setdefault(name, {})[len(self.sizes)] = start, len(data)
        except OSError as error:
            raise GalindexError(
                f"cannot keep results in {tempfile.gettempdir()}: {error}; set TMPDIR to a folder with room"
            ) from error
        self.sizes.append(len(rows))

    def batch(self, number: int) -> list[dict[str, Any]]:
        columns = [self._cells(name, number) for name in self]
        return [dict(zip(self, row, strict=True)) for row in zip(*columns, strict=True)]

    def __getitem__(self, name: str) -> Iterator[Any]:
        if name not in self._places:
            raise KeyError(name)
        return (cell for number in range(len(self.sizes)) for cell in self._cells(name, number))

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def _cells(self, name: str, number: int) -> list[Any]:
        start, length = self._places[name].get(number, (0, 0))
        return (
            pickle.loads(os.pread(self._file.fileno(), length, start))
            if length
            else [None] * self.sizes[number]
        )
