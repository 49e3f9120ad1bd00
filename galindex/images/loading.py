"""Read one image, from a source, from bytes or from an array."""

import io
import os
import threading
import weakref
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache

import numpy as np

from galindex.images.arrays import array_raster
from galindex.images.cutout import Cutout
from galindex.images.finishing import finish
from galindex.images.formats import open_images
from galindex.images.raster import ALL, Raster, Stack, calibrated, join_bands
from galindex.images.reading import Reading
from galindex.images.refusal import UnusableError, check_shape, decoding
from galindex.images.screening import screen_cutout
from galindex.images.source import Source, file_signature

PLAIN = Reading()

_recent = threading.local()


def read(source: Source, *, screen: bool = True) -> Cutout:
    """Decode a source. With `screen`, also refuse blank and off-footprint frames and error pictures.

    Raises:
        BadImageError: Whatever is wrong with the file.
    """
    with decoding(source):
        if "box" in source.part:
            return _cut(open_field(source), source, screen)
        if "row" in source.part:
            return _whole(_row(keep_open(source, source.reading), source.part["row"]), str(source), screen)
        with ExitStack() as files:
            return _whole(_single(_open(source.paths, source.reading, files)), str(source), screen)


def read_bytes(data: bytes, name: str, reading: Reading = PLAIN, *, screen: bool = True) -> Cutout:
    """Decode the content of a file, as `read` would. `name` is only for messages."""
    with decoding(name):
        return _whole(_single(open_images(io.BytesIO(data), replace(reading, cut=None))), name, screen)


def read_array(
    array: np.ndarray, reading: Reading = PLAIN, *, screen: bool = True, upwards: bool = False
) -> Cutout:
    """Take an array as `read` takes a .npy file; with `upwards`, flux has its bottom row first.

    NaN and masked values are missing pixels.
    """
    with decoding("array"):
        given = array_raster(np.asanyarray(array), replace(reading, cut=None))
        turned = replace(given, window=lambda *_: given.window(ALL, ALL)[::-1])
        cutout = _whole(turned if upwards and given.linear else given, "array", screen)
    return replace(cutout, pixels=cutout.pixels.copy())


def open_field(source: Source) -> Raster:
    return calibrated(_single(keep_open(source, replace(source.reading, cut="detect"))))


def keep_open(source: Source, reading: Reading) -> Raster | Stack:
    """Open a stack or a field, or reuse it if this thread opened it lately and it has not changed since."""
    # Another thread, or a forked child, would share the position in the file.
    if getattr(_recent, "process", None) != os.getpid():
        _recent.process, _recent.open = os.getpid(), lru_cache(maxsize=2)(_open_until_dropped)
    return _recent.open(source.paths, reading, tuple(file_signature(os.stat(path)) for path in source.paths))


def _open_until_dropped(paths: tuple[str, ...], reading: Reading, signatures: object) -> Raster | Stack:
    with ExitStack() as files:
        images = _open(paths, reading, files)
        weakref.finalize(images, files.pop_all().close)
    return images


def _open(paths: tuple[str, ...], reading: Reading, files: ExitStack) -> Raster | Stack:
    if len(paths) == 1:
        return open_images(files.enter_context(open(paths[0], "rb")), reading)
    planes = []
    for path, band in zip(paths, reading.bands, strict=True):
        with decoding(f"band {band}, {path}"):
            planes.append(_single(_open((path,), replace(reading, bands=(band,)), files)))
    return join_bands(planes, reading.bands)


def _single(images: Raster | Stack) -> Raster:
    if isinstance(images, Raster):
        return images
    if images.count != 1:
        raise UnusableError(f"it is a stack of {images.count} images where one was expected; give one image")
    return images.raster(0)


def _row(images: Raster | Stack, row: int) -> Raster:
    if isinstance(images, Raster) or row >= images.count:
        raise UnusableError("the file no longer has this row; ingest the stack again")
    return images.raster(row)


def _whole(raster: Raster, origin: str, screen: bool) -> Cutout:
    rows, columns = raster.shape
    check_shape(rows, columns, len(raster.bands), PLAIN)
    raster = calibrated(raster)
    return _cutout(raster.window(ALL, ALL), raster, (columns - 1) / 2, (rows - 1) / 2, origin, screen)


def _cut(field: Raster, source: Source, screen: bool) -> Cutout:
    from galindex.images.detection import fitting_size

    box = source.part["box"]
    x, y = box["x"], box["y"]
    size = box["size"] or fitting_size(field, x, y)
    check_shape(size, size, len(field.bands), PLAIN)
    return _cutout(field.box(x, y, size).copy(), field, x, y, str(source), screen)


def _cutout(pixels: np.ndarray, raster: Raster, x: float, y: float, origin: str, screen: bool) -> Cutout:
    cutout = finish(pixels, raster, origin, raster.sky.position(x, y) if raster.sky else raster.centre)
    if screen:
        screen_cutout(cutout)
    return cutout
