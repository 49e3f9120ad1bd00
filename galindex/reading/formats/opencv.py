"""Decoding with OpenCV, which is fast and keeps all 16 bits, but checks little and prints its complaints."""

import os
import re
import tempfile
from functools import cache
from typing import IO, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags
from PIL.Image import Image

from galindex.reading.arrays import picture_raster
from galindex.reading.raster import Options, Raster
from galindex.reading.refusal import UnusableError, check_bytes, check_shape

STDERR = 2
COMPLAINT = re.compile(
    rb"(?:libpng |Corrupt JPEG|Premature end|Invalid SOS|Inconsistent progression|Unknown Adobe"
    rb"|Warning: unknown JFIF|Application transferred).*\n"
)
# After these libjpeg fills the rest of the picture with grey and reports success.
LOST_PIXELS = re.compile(rb"[Pp]remature end|bad Huffman|bad arithmetic|instead of RST")
# EXIF orientation: whether to transpose, then the steps along rows and columns.
UPRIGHT = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1), 5: (True, 1, 1),
    6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip


def open_picture(file: BinaryIO, header: Image, options: Options) -> Raster:
    """Decode a picture whose header Pillow has parsed."""
    check_shape(header.height, header.width, 1, field=options.field)
    orientation = header.getexif().get(ExifTags.Base.Orientation) if "exif" in header.info else None
    pixels = decode(file, options)
    if orientation in UPRIGHT:
        transpose, down, across = UPRIGHT[orientation]
        pixels = (pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]
    return picture_raster(pixels, 255 if pixels.dtype == np.uint8 else 65535, red_first=False)


def decode(file: BinaryIO, options: Options) -> np.ndarray:
    """(rows, columns, channels) in the file's own depth, with colours in the order blue, green, red."""
    size = file.seek(0, os.SEEK_END)
    check_bytes(size, field=options.field)
    file.seek(0)
    pixels, complaints = _decode_quietly(np.frombuffer(file.read(size), np.uint8))
    if pixels is None or LOST_PIXELS.search(complaints):
        raise UnusableError("the file is damaged or truncated; fetch it again")
    return np.atleast_3d(pixels)


def _decode_quietly(data: np.ndarray) -> tuple[np.ndarray | None, bytes]:
    """libjpeg and libpng write straight to the descriptor, and OpenCV has no other report of damage."""
    sink = _sink(os.getpid())
    stderr = os.dup(STDERR)
    log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        os.dup2(sink.fileno(), STDERR)
        pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    finally:
        os.dup2(stderr, STDERR)
        os.close(stderr)
        cv2.utils.logging.setLogLevel(log_level)
        written = _drain(sink)
    if from_other_threads := COMPLAINT.sub(b"", written):
        os.write(STDERR, from_other_threads)
    return pixels, b"".join(COMPLAINT.findall(written))


@cache
def _sink(process_id: int) -> IO[bytes]:
    """One for each process, because a forked child would share its parent's file position."""
    if hasattr(os, "memfd_create"):  # Works when the disk is full.
        return open(os.memfd_create("decoder"), "r+b", buffering=0, closefd=False)
    return tempfile.TemporaryFile(buffering=0)


def _drain(sink: IO[bytes]) -> bytes:
    if not sink.tell():
        return b""
    sink.seek(0)
    written = sink.read()
    sink.seek(0)
    sink.truncate()
    return written
