"""Filterable values by column, in chunks, so that a filter reads only the columns that it names."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from galindex.catalogues.abbreviation import LONGEST, abbreviated
from galindex.store.layout import Record, row_key, text_key

CHUNK_ROWS = 2000  # as float64, just under four LMDB pages
NUMBERS, TEXT = b"n", b"t"


def chunk_key(name: str, chunk: int) -> bytes:
    return row_key(chunk) + text_key(name)


def encode_chunks(records: Sequence[Record | None]) -> dict[str, bytes]:
    """Encode the columns of one chunk's records. A column with no value in them is left out."""
    rows = [record.filterable() if record else {} for record in records]
    encoded = {}
    for name in {name: None for row in rows for name in row}:
        values = [row.get(name) for row in rows]
        types = set(map(type, values)) - {type(None)}
        if str in types:
            text = np.array([b"" if value is None else _as_text(value) for value in values])
            encoded[name] = TEXT + text.itemsize.to_bytes(4, "big") + text.tobytes()
        elif types:
            encoded[name] = NUMBERS + np.array(values, dtype="<f8").tobytes()
    return encoded


def decode_column(chunks: Iterable[bytes | None], rows: int) -> np.ndarray:
    """Join a column's chunks: float64 with NaN for missing, or, if any value is text, abbreviated UTF-8."""
    parts = {number: _decode_chunk(chunk) for number, chunk in enumerate(chunks) if chunk}
    if any(part.dtype.kind == "S" for part in parts.values()):
        for number, part in parts.items():
            if part.dtype.kind == "f":
                parts[number] = np.array([b"" if np.isnan(value) else _as_text(value) for value in part])
        column = np.zeros(rows, dtype=f"S{max(part.itemsize for part in parts.values())}")
    else:
        column = np.full(rows, np.nan)
    for number, part in parts.items():
        column[number * CHUNK_ROWS :][: len(part)] = part
    return column


def _decode_chunk(chunk: bytes) -> np.ndarray:
    if chunk[:1] == NUMBERS:
        return np.frombuffer(chunk, "<f8", offset=1)
    text = np.frombuffer(chunk, f"S{int.from_bytes(chunk[1:5], 'big')}", offset=5)
    return text if text.itemsize <= LONGEST else np.array([*map(abbreviated, text.tolist())])  # format 1


def _as_text(value: Any) -> bytes:
    return abbreviated((value if isinstance(value, str) else str(float(value)).removesuffix(".0")).encode())
