"""The searched vectors, their sketches and the sketches' row numbers, as raw memory-mapped files.

Rows are only ever appended, and the manifest says how many count. So committed bytes never change under a
reader, and whatever a crash left beyond them is overwritten by the next writer.
"""

import os
import secrets
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from galindex.errors import DamagedIndexError
from galindex.storage.layout import VECTOR_FOLDER, VectorFiles

NAME_BYTES = 8
PART_TYPES = {"vectors": "<f4", "sketches": "<f4", "rows": "<u4"}
REPAIR = "run `galindex build` with no source to rebuild it from the store"


def _path(folder: Path, files: VectorFiles, part: str) -> Path:
    return folder / VECTOR_FOLDER / f"{files.name}.{part}"


def create(folder: Path, widths: Mapping[str, int]) -> VectorFiles:
    files = VectorFiles(secrets.token_hex(NAME_BYTES), dict(widths), dict.fromkeys(widths, 0))
    (folder / VECTOR_FOLDER).mkdir(exist_ok=True)
    for part in widths:
        _path(folder, files, part).touch()
    if os.name != "nt":  # the new names must reach the disk before a manifest does
        descriptor = os.open(folder / VECTOR_FOLDER, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    return files


def append(folder: Path, files: VectorFiles, first_row: int, parts: Mapping[str, np.ndarray]) -> None:
    """Write rows durably from `first_row` on, and advance the checksums in `files`."""
    for part, values in parts.items():
        if first_row:  # writing past the end of a truncated file would hide the loss
            _mapped_part(folder, files, part, first_row)
        data = values.astype(PART_TYPES[part], copy=False).tobytes()
        with _path(folder, files, part).open("r+b") as stream:
            stream.seek(first_row * files.widths[part] * 4)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        files.checksums[part] = zlib.crc32(data, files.checksums[part])


def mapped(folder: Path, files: VectorFiles, rows: int) -> dict[str, np.ndarray]:
    return {part: _mapped_part(folder, files, part, rows) for part in files.widths}


def _mapped_part(folder: Path, files: VectorFiles, part: str, rows: int) -> np.ndarray:
    path = _path(folder, files, part)
    try:
        return np.asarray(np.memmap(path, PART_TYPES[part], "r", shape=(rows, files.widths[part])))
    except (FileNotFoundError, ValueError) as error:
        raise DamagedIndexError(f"{path} is missing or truncated; {REPAIR}") from error


def verify(folder: Path, files: VectorFiles, rows: int) -> None:
    for part, values in mapped(folder, files, rows).items():
        if zlib.crc32(values.data) != files.checksums[part]:
            raise DamagedIndexError(f"{_path(folder, files, part)} has been altered; {REPAIR}")


def delete_others(folder: Path, kept: VectorFiles | None) -> None:
    """Delete the files of earlier models. A reader that has mapped them keeps its view."""
    for path in (folder / VECTOR_FOLDER).glob("[0-9a-f]" * 2 * NAME_BYTES + ".*"):
        if kept is None or path.stem != kept.name:
            try:
                path.unlink()
            except PermissionError:  # Windows, while a reader has it mapped: the next writer tries again
                continue
