"""How an index's folder is known. `store/` owns it; this stands here since a walk for images must skip it."""

import os
from functools import lru_cache
from pathlib import Path

STORE_FOLDER, NEXT_STORE, DATA_FILE = "store", "store.next", "data.mdb"


@lru_cache
def store_files(folder: Path) -> tuple[Path, ...]:
    """Where to look, in turn. A smaller store has another name until it takes the old one's.

    The usual place comes again last, because that rename may fall between the first two looks.
    """
    usual = folder / STORE_FOLDER / DATA_FILE
    return usual, folder / NEXT_STORE / DATA_FILE, usual


def has_store(folder: Path) -> bool:
    return any(map(os.path.exists, store_files(folder)))
