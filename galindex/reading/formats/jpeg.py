"""JPEG."""

from typing import BinaryIO

from PIL.JpegImagePlugin import JpegImageFile

from galindex.reading.formats.opencv import open_picture
from galindex.reading.raster import Options, Raster


def open_images(file: BinaryIO, options: Options) -> Raster:
    return open_picture(file, JpegImageFile(file), options)
