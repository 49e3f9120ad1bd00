"""TIFF: pictures, and scientific images with a band on each plane or page."""

import logging
from typing import BinaryIO

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile

from galindex.reading.arrays import array_raster
from galindex.reading.formats.opencv import decode
from galindex.reading.raster import Options, Raster
from galindex.reading.refusal import check_bytes, check_shape

logging.getLogger("tifffile").addHandler(logging.NullHandler())


def open_images(file: BinaryIO, options: Options) -> Raster:
    with TiffFile(file, name="image") as tiff:
        series = tiff.series[0]
        page = series.keyframe
        rows, columns = page.imagelength, page.imagewidth
        planes = series.size // max(rows * columns, 1)
        check_shape(rows, columns, planes, field=options.field)
        check_bytes(series.nbytes, field=options.field)
        several_bands = planes > 1 and (page.photometric == PHOTOMETRIC.MINISBLACK or len(series) > 1)
        if several_bands or series.axes == "SYX":
            return array_raster(series.asarray(maxworkers=1), options)
    # OpenCV has the codecs that tifffile lacks, such as LZW, and applies palettes and the orientation.
    pixels = decode(file, options)
    if pixels.shape[2] >= 3:
        pixels = np.dstack([pixels[..., 2::-1], pixels[..., 3:]])
    return array_raster(pixels, options)
