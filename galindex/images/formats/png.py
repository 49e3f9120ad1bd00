"""PNG of any depth, with or without a palette or alpha."""

import io
from typing import BinaryIO

import cv2
import numpy as np
from PIL.PngImagePlugin import PngImageFile

from galindex.images.formats.picture import upright, whole_file
from galindex.images.raster import Raster
from galindex.images.reading import Reading
from galindex.images.refusal import NO_IMAGES, UnusableError

BIT_DEPTH_OFFSET = 24
OWN_MARK = ("Software", "galindex contact sheet")


def open_images(file: BinaryIO, reading: Reading) -> Raster:
    header = PngImageFile(file)
    if OWN_MARK in header.info.items():
        raise UnusableError(
            f"{NO_IMAGES} of its own, being a contact sheet by galindex; keep it in another folder"
        )
    data = whole_file(file, header, reading)
    PngImageFile(io.BytesIO(data)).verify()  # decoding alone does not compare the checksums
    if data[BIT_DEPTH_OFFSET] == 16:  # Pillow would drop the low bytes of colours
        return upright(
            np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)),
            header,
            red_first=False,
        )
    has_alpha = header.has_transparency_data and header.mode not in ("1", "L")
    mode = "RGBA" if has_alpha else "L" if header.mode in ("1", "L") else "RGB"
    return upright(
        np.asarray(header if header.mode == mode else header.convert(mode)), header, red_first=True
    )
