"""Limits on a catalogue's size, checked before it is loaded."""

import gzip
from pathlib import Path

from galindex.errors import GalindexError

MAX_COLUMNS = 5_000
MAX_BYTES = 16 * 2**30
MAX_EXPANSION = 200  # Real tables shrink 3 to 20 times under gzip.
_HARMLESS_BYTES = 64 * 2**20


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise GalindexError(
            f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep only the columns you need."
        )


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise GalindexError(
            f"it holds more than the limit of {MAX_BYTES // 2**30} GiB. "
            "Keep only the rows and columns you need."
        )


def check_file(path: Path) -> None:
    stored = path.stat().st_size
    check_size(stored)
    if not is_gzipped(path):
        return
    # The size in a gzip trailer wraps at 4 GiB and covers only the last member, so count.
    with gzip.open(path) as stream:
        while stream.read(2**22):
            check_size(stream.tell())
            if stream.tell() > max(_HARMLESS_BYTES, MAX_EXPANSION * stored):
                raise GalindexError(
                    f"it expands more than the limit of {MAX_EXPANSION} times. "
                    "If it is a real table, decompress it first."
                )
