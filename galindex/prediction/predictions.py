"""What `predict` returns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from galindex.results import Listed, Results, Row

BLOCK_ROWS = 4096


class Predictions(Sequence[Row], Listed):
    """A row for each galaxy.

    Attributes:
        columns: The same values as arrays, with NaN or None where they are withheld.
        notes: Warnings, such as that these galaxies differ as a group from those whose values are known.
    """

    def __init__(self, columns: Mapping[str, np.ndarray], notes: Sequence[str] = ()) -> None:
        self.columns, self.notes = columns, [*notes]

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
    def __getitem__(self, index: slice) -> Results[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Results[Row]:
        if not isinstance(index, slice):
            return self[(place := range(len(self))[index]) : place + 1][0]
        parts = (part[index] for part in self.columns.values())
        cells = (
            np.ma.masked_invalid(part).tolist() if part.dtype.kind == "f" else part.tolist() for part in parts
        )
        return Results(Row(zip(self.columns, row, strict=True)) for row in zip(*cells, strict=True))

    def __repr__(self) -> str:
        return f"<galindex.Predictions of {len(self):,} galaxies: {', '.join(self.columns)}>"
