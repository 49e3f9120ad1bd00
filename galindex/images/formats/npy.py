"""NumPy's .npy: one image, or a stack along the first axis."""

import io
import math
from dataclasses import dataclass
from typing import BinaryIO, Literal

import numpy as np
from numpy.lib import format as npy

from galindex.images.arrays import array_raster, array_stack, is_stack
from galindex.images.raster import Raster, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import UnusableError


@dataclass(frozen=True)
class _Rows:
    """Reads a row at a time, because the pages of a memory map stay in the process's resident size."""

    file: BinaryIO
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, row: int) -> np.ndarray:
        size = math.prod(self.shape[1:]) * self.dtype.itemsize
        self.file.seek(self.offset + row * size)
        return np.frombuffer(self.file.read(size), self.dtype).reshape(self.shape[1:])


def open_images(file: BinaryIO, reading: Reading) -> Raster | Stack:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    if dtype.hasobject:
        raise UnusableError("it holds pickled Python objects, which are never loaded; save a numeric array")
    offset = file.tell()
    order: Literal["C", "F"] = "F" if fortran_order else "C"
    if isinstance(file, io.BytesIO):
        array = np.frombuffer(file.getvalue(), dtype, math.prod(shape), offset).reshape(shape, order=order)
    else:
        array = np.memmap(file, dtype, "r", offset, shape, order)
    if not is_stack(array, reading):
        return array_raster(array, reading)
    return array_stack(array if fortran_order else _Rows(file, offset, shape, dtype), reading)
