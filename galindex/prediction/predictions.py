"""What `predict` returns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from galindex.results import Row, Tabular

BLOCK_ROWS = 4096


class Predictions(Sequence[Row], Tabular):
    """A row for each galaxy. `columns` has the same values as arrays, with NaN or None where withheld."""

    def __init__(self, columns: Mapping[str, np.ndarray]) -> None:
        self.columns = columns

    def to_rows(self) -> list[dict[str, Any]]:
        return [*self]

    def to_columns(self) -> Mapping[str, Any]:
        return self.columns

    def __len__(self) -> int:
        return len(self.columns["id"])

    def __iter__(self) -> Iterator[Row]:
        for first in range(0, len(self), BLOCK_ROWS):
            yield from self[first : first + BLOCK_ROWS]

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if not isinstance(index, slice):
            return self[(place := range(len(self))[index]) : place + 1][0]
        parts = (part[index] for part in self.columns.values())
        cells = (
            np.ma.masked_invalid(part).tolist() if part.dtype.kind == "f" else part.tolist() for part in parts
        )
        return [Row(zip(self.columns, row, strict=True)) for row in zip(*cells, strict=True)]

    def __repr__(self) -> str:
        return f"<galindex.Predictions of {len(self):,} galaxies: {', '.join(self.columns)}>"
