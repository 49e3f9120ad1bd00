"""NumPy's .npy: one image, or a stack along the first axis."""

import io
import math
from typing import IO, Any, BinaryIO, Literal

import numpy as np
from numpy.lib import format as npy

from galindex.images.arrays import array_raster, array_stack, is_stack
from galindex.images.raster import Raster, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import DAMAGED, UnusableError, check_bytes


class StoredArray:
    """Reads a row or some rows at a time, because the pages of a memory map stay in the resident size."""

    def __init__(self, file: IO[bytes], reading: Reading) -> None:
        is_first_version = npy.read_magic(file) == (1, 0)
        header = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)
        self.shape, is_fortran, self.dtype = header
        self.order: Literal["C", "F"] = "F" if is_fortran else "C"
        self.ndim, self.offset, self._file, self._reading = len(self.shape), file.tell(), file, reading
        self._whole: np.ndarray | None = None

    def __getitem__(self, rows: int | slice) -> Any:
        if self.order == "F":  # its rows are spread over the whole file
            self._whole = self._read(0, self.shape[0]) if self._whole is None else self._whole
            return self._whole[rows]
        return (
            self._read(*rows.indices(self.shape[0])[:2])
            if isinstance(rows, slice)
            else self._read(rows, rows + 1)[0]
        )

    def check_type(self) -> None:
        if self.dtype.hasobject:
            raise UnusableError(
                "it holds pickled Python objects, which are never loaded; save a numeric array"
            )

    def _read(self, first: int, end: int) -> np.ndarray:
        self.check_type()
        size = math.prod(self.shape[1:]) * self.dtype.itemsize
        check_bytes(size * (end - first), self._reading)
        self._file.seek(self.offset + first * size)
        values = np.frombuffer(self._file.read(size * (end - first)), self.dtype)
        return values.reshape((end - first, *self.shape[1:]), order=self.order)


def open_images(file: BinaryIO, reading: Reading) -> Raster | Stack:
    stored = StoredArray(file, reading)
    stored.check_type()
    if isinstance(file, io.BytesIO):
        if len(file.getvalue()) < stored.offset + math.prod(stored.shape) * stored.dtype.itemsize:
            raise UnusableError(DAMAGED)
        array = np.frombuffer(file.getvalue(), stored.dtype, math.prod(stored.shape), stored.offset)
        array = array.reshape(stored.shape, order=stored.order)
    else:
        array = np.memmap(file, stored.dtype, "r", stored.offset, stored.shape, stored.order)
    if not is_stack(array, reading):
        return array_raster(array, reading)
    return array_stack(array if stored.order == "F" else stored, reading)
