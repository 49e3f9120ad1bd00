"""Parquet with a column of images, as Hugging Face data sets have: encoded files, or arrays of flux."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet

from galindex.images import formats, surveys
from galindex.images.arrays import array_raster, flux_raster
from galindex.images.formats.datasets import as_name, check_ids, placed
from galindex.images.raster import Raster, RowNames, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import NO_IMAGES, UnusableError, check_bytes

BATCH_ROWS = 16
BUFFER_BYTES = 1 << 20


def open_images(file: BinaryIO, reading: Reading) -> Stack:
    table = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=BUFFER_BYTES)
    schema = table.schema_arrow
    by_name = {name.lower(): name for name in schema.names}

    def column(*names: str) -> str | None:
        return next((by_name[name] for name in names if name in by_name), None)

    images = _image_column(schema, reading)
    ids, labels, ra, dec = (
        column(*surveys.ID_DATASETS),
        column(*surveys.LABEL_DATASETS),
        column("ra"),
        column("dec"),
    )
    check_ids(ids is not None and pa.types.is_floating(schema.field(ids).type))
    rows = _Rows(table, [images, *([ra, dec] if ra and dec else [])], reading)

    def raster(row: int) -> Raster:
        cell, *position = rows.cells(row)
        image = _raster(cell, reading)
        return placed(image, *(value.as_py() for value in position)) if position else image

    def entries() -> Iterator[RowNames]:
        def values(name: str | None) -> list[Any]:
            found = table.read([name], use_threads=False).flatten() if name else None
            return (
                found.column(0).to_pylist()
                if found and found.num_columns
                else [None] * table.metadata.num_rows
            )

        names, classes = values(ids), _class_names(schema, labels)
        if ids is None:  # the names of the original files, if they tell the rows apart
            names = [path and formats.id_of(path) for path in values(f"{images}.path")]
            names = names if len({*names} - {None}) == len(names) else values(None)
        for name, label in zip(names, values(labels), strict=True):
            yield RowNames(as_name(name), classes.get(label) if classes else as_name(label))

    return Stack(table.metadata.num_rows, raster, entries)


class _Rows:
    """Reads on from the last row asked for, a few at a time, because one row group may be the whole file."""

    def __init__(self, table: pyarrow.parquet.ParquetFile, columns: list[str], reading: Reading) -> None:
        self._table, self._columns = table, columns
        groups = [table.metadata.row_group(number) for number in range(table.num_row_groups)]
        check_bytes(
            max(
                (BATCH_ROWS * group.total_byte_size // max(group.num_rows, BATCH_ROWS) for group in groups),
                default=0,
            ),
            reading,
        )
        self._starts = np.cumsum([0, *(group.num_rows for group in groups)])
        self._group, self._first, self._batch, self._batches = -1, 0, pa.record_batch([]), iter(list[Any]())

    def cells(self, row: int) -> list[pa.Scalar]:
        group = int(np.searchsorted(self._starts, row, "right")) - 1
        if group != self._group or row < self._first:
            self._batches = self._table.iter_batches(BATCH_ROWS, [group], self._columns, use_threads=False)
            self._group, self._first, self._batch = group, int(self._starts[group]), next(self._batches)
        while row >= self._first + len(self._batch):
            self._first, self._batch = self._first + len(self._batch), next(self._batches)
        return [self._batch[name][row - self._first] for name in self._columns]


def _image_column(schema: pa.Schema, reading: Reading) -> str:
    found = [field.name for field in schema if _holds_images(field.type)]
    if not found:
        raise UnusableError(f"{NO_IMAGES}; if it is a catalogue, give it with `labels=`")
    wanted = surveys.IMAGE_DATASETS if reading.hdu is None else [str(reading.hdu).lower()]
    chosen = [name for name in found if name.lower() in wanted] or (found if reading.hdu is None else [])
    if len(chosen) != 1:
        raise UnusableError(f"its columns of images are {', '.join(found)}; name one with `hdu=`")
    return chosen[0]


def _holds_images(kind: pa.DataType, depth: int = 0) -> bool:
    if pa.types.is_struct(kind):
        return any(
            field.name in ("bytes", "flux", "array") and _holds_images(field.type, depth) for field in kind
        )
    if isinstance(kind, pa.ExtensionType | pa.BaseExtensionType):
        return _holds_images(kind.storage_type, depth)
    if pa.types.is_nested(kind) and not pa.types.is_map(kind):
        return _holds_images(kind.value_type, depth + 1)
    return depth >= 2 or pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def _raster(cell: pa.Scalar, reading: Reading) -> Raster:
    parts = _parts(cell)
    data = parts.get("bytes", parts.get(""))
    if isinstance(data, bytes):
        image = formats.open_images(io.BytesIO(data), Reading(bands=reading.bands))
        return image if isinstance(image, Raster) else image.raster(0)
    if data is not None:
        return array_raster(data, reading)
    if (flux := parts.get("flux", parts.get("array"))) is None:
        raise UnusableError("this row has no image; if it has only a path, name the files themselves")
    return flux_raster(flux, reading, *(parts.get(name) for name in ("band", "mask", "ivar")))


def _parts(cell: pa.Scalar) -> dict[str, Any]:
    """A struct's fields, or a list of structs', as bytes or arrays. Any other cell is under ""."""
    if not cell.is_valid:
        return {}
    if isinstance(cell, pa.StructScalar):
        return {name: _parts(value).get("") for name, value in cell.items()}
    if isinstance(cell, pa.ExtensionScalar):
        return _parts(cell.value)
    if not isinstance(cell, pa.ListScalar):
        return {"": cell.as_py()}
    if pa.types.is_struct(cell.values.type):
        return {field.name: _array(cell.values.field(field.name)) for field in cell.values.type}
    return {"": _array(cell.values)}


def _array(values: pa.Array) -> np.ndarray:
    shape = [len(values)]
    while pa.types.is_nested((values := getattr(values, "storage", values)).type):
        shape.append(len(values[0]))
        values = values.flatten()
    return values.to_numpy(zero_copy_only=False).reshape(shape)


def _class_names(schema: pa.Schema, column: str | None) -> dict[int, str]:
    """Hugging Face stores a class as a number, and the names in the metadata."""
    features = (
        orjson.loads((schema.metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    )
    return dict(enumerate(features.get(column, {}).get("names", ())))
