"""PNG of any depth, with or without a palette or alpha."""

from typing import BinaryIO

from PIL.PngImagePlugin import PngImageFile

from galindex.reading.formats.opencv import open_picture
from galindex.reading.raster import Options, Raster


def open_images(file: BinaryIO, options: Options) -> Raster:
    return open_picture(file, PngImageFile(file), options)
