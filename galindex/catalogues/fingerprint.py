"""Knowing a table's file again, wherever it has been moved."""

import hashlib
import os

from xxhash import xxh3_64


def fingerprint(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return f"{os.path.getsize(path)}:{hashlib.file_digest(file, xxh3_64).hexdigest()}"  # type: ignore[arg-type]
