"""TIFF: pictures, and scientific images with a band on each plane or page."""

import os
import threading
from typing import BinaryIO

import cv2
import numpy as np
from tifffile import PHOTOMETRIC, TIFF, TiffFile

from galindex.images.arrays import array_raster
from galindex.images.raster import Raster
from galindex.images.reading import Reading
from galindex.images.refusal import DAMAGED, UnusableError, check_bytes, check_shape

WHOLE_BYTES = range(8, 129, 8)  # of bits in a sample; tifffile gives a tuple where the samples differ
_WITHOUT_LOGS = threading.Lock()  # OpenCV's log level belongs to the whole process


def open_images(file: BinaryIO, reading: Reading) -> Raster:
    with TiffFile(file, name="image") as tiff:
        if not tiff.series:
            raise UnusableError(DAMAGED)
        series = tiff.series[0]
        page = series.keyframe
        rows, columns = page.imagelength, page.imagewidth
        planes = series.size // max(rows * columns, 1)
        check_shape(rows, columns, planes, reading)
        check_bytes(series.nbytes, reading)
        several_bands = planes > 1 and (page.photometric == PHOTOMETRIC.MINISBLACK or len(series) > 1)
        has_codec = page.compression in TIFF.DECOMPRESSORS and page.predictor in TIFF.UNPREDICTORS
        if several_bands or series.axes == "SYX":
            if not has_codec:
                raise UnusableError("its compression needs a library; run `pip install imagecodecs`")
            return array_raster(series.asarray(maxworkers=1), reading)
        is_plain = (page.photometric, planes) in ((PHOTOMETRIC.MINISBLACK, 1), (PHOTOMETRIC.RGB, 3))
        if (
            has_codec
            and is_plain
            and page.bitspersample in WHOLE_BYTES
            and page.tags.valueof("Orientation", 1) == 1
        ):
            return array_raster(series.asarray(maxworkers=1), reading)
    # OpenCV has the codecs that tifffile lacks, such as LZW, and applies palettes and the orientation.
    check_bytes(file.seek(0, os.SEEK_END), reading)
    file.seek(0)
    with _WITHOUT_LOGS:
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            decoded = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        finally:
            cv2.utils.logging.setLogLevel(level)
    if decoded is None:
        raise UnusableError(DAMAGED)
    pixels = np.atleast_3d(decoded)
    if pixels.shape[2] >= 3:
        pixels = np.dstack([pixels[..., 2::-1], pixels[..., 3:]])
    return array_raster(pixels, reading)
