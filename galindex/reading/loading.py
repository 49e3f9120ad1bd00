"""Read one image, from a source, from bytes or from an array."""

import io
import os
import weakref
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache

import numpy as np

from galindex.cutout import Cutout
from galindex.reading.arrays import array_raster
from galindex.reading.finishing import finish
from galindex.reading.formats import open_images
from galindex.reading.raster import ALL, Options, Raster, Stack, calibrated, join_bands
from galindex.reading.refusal import UnusableError, check_shape, decoding
from galindex.reading.screening import screen_cutout
from galindex.reading.source import Source, file_stamp


def read(source: Source, *, screen: bool = True) -> Cutout:
    """Decode a source. With `screen`, also refuse blank and off-footprint frames and error pictures.

    Raises:
        BadImageError: Whatever is wrong with the file.
    """
    with decoding(source):
        if "box" in source.part:
            return _cut(open_field(source), source, screen)
        if "row" in source.part:
            return _whole(_row(keep_open(source), source.part["row"]), str(source), screen)
        with ExitStack() as files:
            images = _open(_paths(source), _options(source), files)
            return _whole(_single(images), str(source), screen)


def read_bytes(data: bytes, name: str, *, screen: bool = True) -> Cutout:
    """Decode the content of a file, as `read` would. `name` is only for messages."""
    with decoding(name):
        return _whole(_single(open_images(io.BytesIO(data), Options())), name, screen)


def read_array(array: np.ndarray, *, name: str = "array", screen: bool = True) -> Cutout:
    """Take an array as `read` takes a .npy file. NaN and masked values are missing pixels."""
    with decoding(name):
        cutout = _whole(array_raster(np.asanyarray(array), Options()), name, screen)
    return replace(cutout, pixels=cutout.pixels.copy())


def open_field(source: Source) -> Raster:
    return calibrated(_single(keep_open(source, field=True)))


def keep_open(source: Source, *, field: bool = False) -> Raster | Stack:
    """Open a stack or a field, or reuse it if it was opened lately and has not changed since."""
    paths = _paths(source)
    stamps = tuple(file_stamp(os.stat(path)) for path in paths)
    return _open_cached(paths, _options(source)._replace(field=field), stamps, os.getpid())


@lru_cache(maxsize=2)
def _open_cached(
    paths: tuple[str, ...], options: Options, stamps: tuple[str, ...], pid: int
) -> Raster | Stack:
    """The process id is in the key because a forked child would share its parent's file positions."""
    with ExitStack() as files:
        images = _open(paths, options, files)
        weakref.finalize(images, files.pop_all().close)
    return images


def _paths(source: Source) -> tuple[str, ...]:
    return (source.path, *source.part.get("files", ()))


def _options(source: Source) -> Options:
    return Options(source.part.get("hdu"), tuple(source.part.get("bands", ())))


def _open(paths: tuple[str, ...], options: Options, files: ExitStack) -> Raster | Stack:
    if len(paths) == 1:
        return open_images(files.enter_context(open(paths[0], "rb")), options)
    planes = []
    for path, band in zip(paths, options.bands, strict=True):
        with decoding(f"band {band}, {path}"):
            planes.append(_single(_open((path,), options._replace(bands=(band,)), files)))
    return join_bands(planes, options.bands)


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
    check_shape(rows, columns, len(raster.bands), field=False)
    raster = calibrated(raster)
    return _cutout(raster.window(ALL, ALL), raster, (columns - 1) / 2, (rows - 1) / 2, origin, screen)


def _cut(field: Raster, source: Source, screen: bool) -> Cutout:
    from galindex.reading.detection import fitting_size

    box = source.part["box"]
    x, y = box["x"], box["y"]
    size = box["size"] or fitting_size(field, x, y)
    check_shape(size, size, len(field.bands), field=False)
    return _cutout(field.box(x, y, size).copy(), field, x, y, str(source), screen)


def _cutout(pixels: np.ndarray, raster: Raster, x: float, y: float, origin: str, screen: bool) -> Cutout:
    cutout = finish(pixels, raster, origin, raster.sky.position(x, y) if raster.sky else raster.centre)
    if screen:
        screen_cutout(cutout)
    return cutout
