"""HDF5 stacks, laid out like Galaxy10: `images`, and optionally ids, `ans`, `ra` and `dec`."""

import math
import weakref
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat
from typing import BinaryIO

import h5py

from galindex.images.arrays import array_raster, array_stack, is_stack
from galindex.images.raster import Raster, RowNames, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import MAX_BANDS, UnusableError, check_bytes, check_shape

IMAGE_NAMES = ("images", "image", "cutouts")
ID_NAMES = ("id", "ids", "object_id", "objid", "name", "names", "iauname")
LABEL_NAMES = ("ans", "label", "labels")
ROWS_PER_BLOCK = 4096
# A compressed chunk can span hundreds of rows, and would otherwise be unpacked again for each of them.
CHUNK_CACHE = {"rdcc_nbytes": 256 << 20, "rdcc_nslots": 100_003}


def open_images(file: BinaryIO, reading: Reading) -> Raster | Stack:
    root = h5py.File(file, "r", **CHUNK_CACHE)
    try:
        images = _contents(_datasets(root, reading), reading)
    except BaseException:
        root.close()
        raise
    weakref.finalize(images, root.close)
    return images


def _datasets(root: h5py.File, reading: Reading) -> dict[str, h5py.Dataset]:
    """The datasets stored in the file itself. Links and virtual datasets would open other files."""
    found = {}

    def note(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and not item.external and not item.is_virtual:
            check_bytes(math.prod(item.chunks or ()) * item.dtype.itemsize, reading)
            found[name.lower()] = item

    root.visititems(note)
    return found


def _contents(datasets: dict[str, h5py.Dataset], reading: Reading) -> Raster | Stack:
    name = _image_name(datasets)
    images = datasets[name]
    named_as_stack = name.endswith("s") and images.ndim == 3 and images.shape[2] > MAX_BANDS
    if not named_as_stack and not is_stack(images, reading):
        *other_axes, rows, columns = sorted(images.shape)
        check_shape(rows, columns, math.prod(other_axes), reading)
        check_bytes(images.nbytes, reading)
        return array_raster(images[()], reading)

    group = name[: name.rfind("/") + 1]

    def column(*names: str) -> h5py.Dataset | None:
        candidates = (datasets[group + name] for name in names if group + name in datasets)
        return next((dataset for dataset in candidates if dataset.shape == images.shape[:1]), None)

    ids, labels, ra, dec = column(*ID_NAMES), column(*LABEL_NAMES), column("ra"), column("dec")
    if ids is not None and ids.dtype.kind == "f":
        raise UnusableError(
            f"its ids ({ids.name}) are floats, which lose digits; save them as text or integers"
        )
    count = len(images)
    stack = array_stack(images, reading, lambda: map(RowNames, _texts(ids, count), _texts(labels, count)))
    if ra is None or dec is None:
        return stack

    def raster(row: int) -> Raster:
        centre = float(ra[row]) % 360, float(dec[row])
        return replace(
            stack.raster(row), centre=centre if math.isfinite(centre[0]) and abs(centre[1]) <= 90 else None
        )

    return replace(stack, raster=raster)


def _image_name(datasets: dict[str, h5py.Dataset]) -> str:
    arrays = [name for name, dataset in datasets.items() if dataset.ndim >= 2]
    named = [name for name in arrays if name.rpartition("/")[2] in IMAGE_NAMES]
    candidates = named or [name for name in arrays if datasets[name].ndim > 2] or arrays
    if len(candidates) != 1:
        found = ", ".join(list(datasets)[:10]) or "none"
        raise UnusableError(f"expected one dataset named 'images', and found: {found}; rename the images")
    return candidates[0]


def _texts(column: h5py.Dataset | None, count: int) -> Iterator[str | None]:
    if column is None:
        yield from repeat(None, count)
        return
    values = column.asstr("utf-8") if h5py.check_string_dtype(column.dtype) else column
    for start in range(0, count, ROWS_PER_BLOCK):
        yield from map(_text, values[start : start + ROWS_PER_BLOCK].tolist())


def _text(value: object) -> str | None:
    if isinstance(value, float):
        return None if math.isnan(value) else f"{value:g}"
    return str(value).strip() or None
