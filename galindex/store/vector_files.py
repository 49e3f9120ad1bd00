"""The searched vectors, their sketches and the sketches' row numbers, as raw memory-mapped files.

Rows are only ever appended, and the manifest says how many count. So committed bytes never change under a
reader, and whatever a crash left beyond them is overwritten by the next writer.
"""

import os
import secrets
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from galindex.errors import DamagedIndexError
from galindex.neighbours import flat
from galindex.neighbours.exact import FLAT_VALUES
from galindex.neighbours.sketches import Boxes, sort_into_boxes
from galindex.store.layout import VECTOR_FOLDER, VectorFiles

NAME_BYTES, BLOCK_ROWS = 8, 1 << 19
PART_TYPES = {"vectors": "<f4", "sketches": "<f4", "rows": "<u4"}
REPAIR = "run `build()` with no source to rebuild it from the store"


def _path(folder: Path, files: VectorFiles, part: str) -> Path:
    return folder / VECTOR_FOLDER / files.name_of(part)


def _header(files: VectorFiles, part: str) -> bytes:
    return flat.header(files.widths[part]) if files.has_header and part == "vectors" else b""


def create(folder: Path, dimensions: int) -> VectorFiles:
    """An empty file of vectors. It is searchable once `with_sketches` has added the other two."""
    files = VectorFiles(
        secrets.token_hex(NAME_BYTES), {"vectors": dimensions}, {"vectors": 0}, has_header=True
    )
    (folder / VECTOR_FOLDER).mkdir(exist_ok=True)
    _start(folder, files, files.widths)
    return files


def with_sketches(
    folder: Path, files: VectorFiles, sketches: np.ndarray, rows: np.ndarray
) -> tuple[VectorFiles, Boxes]:
    """The same vectors, with new files of these sketches and their rows, sorted into boxes."""
    order, boxes = sort_into_boxes(sketches)
    widths = {"sketches": sketches.shape[1], "rows": 1}
    files = replace(
        files,
        widths=files.widths | widths,
        checksums=files.checksums | dict.fromkeys(widths, 0),
        sorting=secrets.token_hex(NAME_BYTES),
    )
    _start(folder, files, widths)
    for first in range(0, len(order), BLOCK_ROWS):
        block = order[first : first + BLOCK_ROWS]
        append(folder, files, first, {"sketches": sketches[block], "rows": rows[block]})
    return files, boxes


def _start(folder: Path, files: VectorFiles, parts: Iterable[str]) -> None:
    for part in parts:
        _path(folder, files, part).write_bytes(_header(files, part))
    sync_folder(folder / VECTOR_FOLDER)  # the new names must reach the disk before a manifest does


def sync_folder(folder: Path) -> None:
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def append(folder: Path, files: VectorFiles, first_row: int, parts: Mapping[str, np.ndarray]) -> None:
    """Write rows durably from `first_row` on, and advance the checksums in `files`."""
    for part, values in parts.items():
        if first_row:  # writing past the end of a truncated file would hide the loss
            _mapped_file(folder, files, part, first_row)
        data = values.astype(PART_TYPES[part], copy=False).tobytes()
        with _path(folder, files, part).open("r+b") as stream:
            stream.seek(len(_header(files, part)) + first_row * files.widths[part] * 4)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        files.checksums[part] = zlib.crc32(data, files.checksums[part])


class Mapped(NamedTuple):
    parts: dict[str, np.ndarray]
    flat: Any  # the `IndexFlatL2` over the vectors, if they have its header or are few enough to copy


def mapped(folder: Path, files: VectorFiles, rows: int) -> Mapped:
    whole = {part: _mapped_file(folder, files, part, rows) for part in files.widths}
    parts = {
        part: file[len(_header(files, part)) :].view(PART_TYPES[part]).reshape(rows, -1)
        for part, file in whole.items()
    }
    if files.has_header:
        return Mapped(parts, flat.mapped_over(whole["vectors"], *parts["vectors"].shape))
    return Mapped(parts, flat.holding(parts["vectors"]) if parts["vectors"].size <= FLAT_VALUES else None)


def _mapped_file(folder: Path, files: VectorFiles, part: str, rows: int) -> np.ndarray:
    path, header = _path(folder, files, part), _header(files, part)
    try:
        file = np.asarray(np.memmap(path, np.uint8, "r", shape=len(header) + 4 * rows * files.widths[part]))
    except (FileNotFoundError, ValueError) as error:
        raise DamagedIndexError(f"{path} is missing or truncated; {REPAIR}") from error
    if file[: len(header)].tobytes() != header:  # FAISS's parser must not see altered bytes
        raise DamagedIndexError(f"{path} has been altered; {REPAIR}")
    return file


def verify(folder: Path, files: VectorFiles, parts: Mapping[str, np.ndarray]) -> None:
    for part, values in parts.items():
        if zlib.crc32(values.data) != files.checksums[part]:
            raise DamagedIndexError(f"{_path(folder, files, part)} has been altered; {REPAIR}")


def delete_others(folder: Path, kept: VectorFiles | None) -> None:
    """Delete the files of earlier models. A reader that has mapped them keeps its view."""
    for path in (folder / VECTOR_FOLDER).glob("[0-9a-f]" * 2 * NAME_BYTES + ".*"):
        if kept is None or path.name not in map(kept.name_of, kept.widths):
            try:
                path.unlink()
            except PermissionError:  # Windows, while a reader has it mapped: the next writer tries again
                continue
