"""JPEG. Other decoders fill a damaged picture with grey and report success; this one raises."""

from typing import BinaryIO

import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from galindex.images.formats.picture import upright, whole_file
from galindex.images.raster import Raster
from galindex.images.reading import Reading


def open_images(file: BinaryIO, reading: Reading) -> Raster:
    header = JpegImageFile(file)
    data = whole_file(file, header, reading)
    pixels = simplejpeg.decode_jpeg(data, "GRAY" if header.mode == "L" else "BGR", strict=True)
    return upright(pixels, header, red_first=False)
