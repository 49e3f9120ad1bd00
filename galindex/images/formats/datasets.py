"""Files of named arrays, as HDF5 and .npz are: which holds the images, and what the others say of them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from galindex.images import surveys
from galindex.images.arrays import array_raster, array_stack, flux_raster, is_stack
from galindex.images.raster import Raster, RowNames, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import MAX_BANDS, NO_IMAGES, UnusableError, check_bytes, check_shape

ROWS_PER_BLOCK = 4096


def images_among(datasets: Mapping[str, Any], reading: Reading) -> Raster | Stack:
    """`datasets` has arrays that stay on disk, by their paths in lower case."""
    name = _image_name(datasets, reading)
    images, (group, slash, leaf) = datasets[name], name.rpartition("/")
    is_flux, count = leaf in surveys.FLUX_DATASETS and images.ndim > 2, images.shape[0]
    named_as_stack = name.endswith("s") and images.ndim == 3 and images.shape[2] > MAX_BANDS
    if not (is_flux or named_as_stack or is_stack(images, reading)):
        *other_axes, rows, columns = sorted(images.shape)
        check_shape(rows, columns, math.prod(other_axes), reading)
        check_bytes(math.prod(images.shape) * images.dtype.itemsize, reading)
        return array_raster(images[:], reading)

    def beside(*names: str, is_column: bool = True) -> Any:
        found = (datasets[path] for name in names if (path := group + slash + name) in datasets)
        return next((one for one in found if (one.shape if is_column else one.shape[:1]) == (count,)), None)

    ids, labels, ra, dec = (
        beside(*surveys.ID_DATASETS),
        beside(*surveys.LABEL_DATASETS),
        beside("ra"),
        beside("dec"),
    )
    check_ids(ids is not None and ids.dtype.kind == "f")
    extras = {key: beside(f"image_{key}", is_column=False) for key in ("band", "mask", "ivar")}
    stack = array_stack(images, replace(reading, bands=()) if is_flux else reading)

    def raster(row: int) -> Raster:
        if is_flux:
            image = flux_raster(
                images[row], reading, **{key: one[row] for key, one in extras.items() if one is not None}
            )
        else:
            image = stack.raster(row)
        return image if ra is None or dec is None else placed(image, ra[row], dec[row])

    return Stack(count, raster, lambda: map(RowNames, _texts(ids, count), _texts(labels, count)))


def check_ids(are_floats: bool) -> None:
    if are_floats:
        raise UnusableError("its ids are floats, which lose digits; save them as text or integers")


def placed(raster: Raster, ra: Any, dec: Any) -> Raster:
    is_known = ra is not None and dec is not None and math.isfinite(ra) and abs(dec) <= 90
    return replace(raster, centre=(float(ra) % 360, float(dec))) if is_known else raster


def as_name(value: object) -> str | None:
    if isinstance(value, float):
        return None if math.isnan(value) else f"{value:g}"
    return (
        None
        if value is None
        else (value.decode() if isinstance(value, bytes) else str(value)).strip() or None
    )


def _image_name(datasets: Mapping[str, Any], reading: Reading) -> str:
    arrays = [name for name, dataset in datasets.items() if dataset.ndim >= 2]
    found = ", ".join(arrays[:10]) or "none"
    if reading.hdu is not None:
        wanted = str(reading.hdu).lower().strip("/")
        named = [name for name in arrays if name == wanted] or [
            name for name in arrays if name.endswith(f"/{wanted}")
        ]
        if len(named) != 1:
            raise UnusableError(
                f"it has no one dataset {wanted!r}, and found: {found}; give `hdu=` one of them"
            )
        return named[0]
    if arrays == ["vectors"]:
        raise UnusableError(f"{NO_IMAGES}, only vectors")
    known = (
        [name for name in arrays if name.rpartition("/")[2] == usual] for usual in surveys.IMAGE_DATASETS
    )
    candidates = (
        next(filter(None, known), None) or [name for name in arrays if datasets[name].ndim > 2] or arrays
    )
    if len(candidates) != 1:
        fault = "it is not clear which dataset holds the images" if arrays else NO_IMAGES
        raise UnusableError(f"{fault}; found: {found}. Name one with `hdu=`")
    return candidates[0]


def _texts(column: Any, count: int) -> Iterator[str | None]:
    if column is None:
        yield from repeat(None, count)
        return
    for start in range(0, count, ROWS_PER_BLOCK):
        yield from map(as_name, np.asarray(column[start : start + ROWS_PER_BLOCK]).tolist())
