"""What JPEG and PNG share: a header that Pillow has parsed."""

import os
from typing import BinaryIO

import numpy as np
from PIL import ExifTags
from PIL.Image import Image

from galindex.images.arrays import picture_raster
from galindex.images.raster import Raster
from galindex.images.reading import Reading
from galindex.images.refusal import check_bytes, check_shape

# EXIF orientation: whether to transpose, then the steps along rows and columns.
UPRIGHT = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1), 5: (True, 1, 1),
    6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip


def whole_file(file: BinaryIO, header: Image, reading: Reading) -> bytes:
    check_shape(header.height, header.width, 1, reading)
    check_bytes(file.seek(0, os.SEEK_END), reading)
    file.seek(0)
    return file.read()


def upright(pixels: np.ndarray, header: Image, *, red_first: bool) -> Raster:
    pixels = np.atleast_3d(pixels)
    orientation = header.getexif().get(ExifTags.Base.Orientation) if "exif" in header.info else None
    if orientation in UPRIGHT:
        transpose, down, across = UPRIGHT[orientation]
        pixels = (pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]
    return picture_raster(pixels, np.iinfo(pixels.dtype).max, red_first=red_first)
