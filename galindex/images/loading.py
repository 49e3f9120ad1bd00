"""Read one image, from a source, from bytes or from an array."""

import io
import math
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from galindex.images.aligning import join_bands
from galindex.images.arrays import array_raster
from galindex.images.bands import are_rivals, find_band, missing_bands, names_band
from galindex.images.calibration import zero_point_of
from galindex.images.cutout import GREY_BANDS, Cutout, Setting
from galindex.images.files import kept_open, open_file, signature_of
from galindex.images.finishing import finish
from galindex.images.formats import open_images
from galindex.images.raster import ALL, Raster, Stack, box_corner, calibrated, with_bands
from galindex.images.reading import Reading
from galindex.images.refusal import UnusableError, check_shape, decoding
from galindex.images.screening import screen_cutout
from galindex.images.sky import direction
from galindex.images.source import Source

PLAIN = Reading()


def read(source: Source, usual_bands: tuple[str, ...] = (), *, screen: bool = True) -> Cutout:
    """Decode a source. With `screen`, also refuse blank and off-footprint frames and error pictures.

    Raises:
        BadImageError: Whatever is wrong with the file.
    """
    cutout = _read(source, replace(source.reading, usual_bands=usual_bands), screen)
    scale = source.part.get("pixel_scale") or (None if cutout.setting.sky else source.part.get("usual_scale"))
    return replace(cutout, setting=cutout.setting._replace(pixel_scale=scale)) if scale else cutout


def _read(source: Source, reading: Reading, screen: bool) -> Cutout:
    with decoding(source):
        if "box" in source.part:
            return _cut(open_field(source, reading.usual_bands), source, screen)
        if "row" in source.part:
            return _whole(
                _row(keep_open(source, source.reading), source.part["row"]), reading, str(source), screen
            )
        with ExitStack() as files:
            return _whole(
                _single(_open(source.paths, reading, files)),
                reading,
                str(source),
                screen,
                source.part.get("position"),
            )


def read_bytes(data: bytes, name: str, reading: Reading = PLAIN, *, screen: bool = True) -> Cutout:
    """Decode the content of a file, as `read` would. `name` is only for messages."""
    with decoding(name):
        return _whole(
            _single(open_images(io.BytesIO(data), replace(reading, cut=None))), reading, name, screen
        )


def read_array(
    array: np.ndarray, reading: Reading = PLAIN, *, screen: bool = True, upwards: bool = False
) -> Cutout:
    """Take an array as `read` takes a .npy file; with `upwards`, flux has its bottom row first.

    NaN and masked values are missing pixels.
    """
    with decoding("array"):
        given = array_raster(np.asanyarray(array), replace(reading, cut=None))
        turned = replace(given, window=lambda *_: given.window(ALL, ALL)[::-1], upwards=True)
        cutout = _whole(turned if upwards and given.linear else given, reading, "array", screen)
    return replace(cutout, pixels=cutout.pixels.copy())


def open_field(source: Source, usual_bands: tuple[str, ...] = ()) -> Raster:
    reading = replace(source.reading, cut="detect", usual_bands=usual_bands)
    return calibrated(with_bands(_single(keep_open(source, reading)), reading))


def keep_open(source: Source, reading: Reading) -> Raster | Stack:
    """Open a stack or a field, or reuse it if it was opened lately and has not changed since."""

    def opener() -> Raster | Stack:
        with ExitStack() as files:
            images = _open(source.paths, reading, files)
            weakref.finalize(images, files.pop_all().close)
        return images

    return kept_open((source.paths, reading, tuple(map(signature_of, source.paths))), opener)


def _open(paths: tuple[str, ...], reading: Reading, files: ExitStack) -> Raster | Stack:
    if len(paths) == 1 and not (len(reading.bands) == 1 and names_band(paths[0], reading.bands[0])):
        images = open_images(files.enter_context(open_file(paths[0], reading)), reading)
        named = [band for band in reading.bands if names_band(paths[0], band)]
        if named and isinstance(images, Raster) and images.bands == GREY_BANDS:
            raise missing_bands(reading.bands, named[-1:], "its name gives")
        return images
    planes = []
    for path, band in zip(paths, reading.bands, strict=True):
        with decoding(f"band {band}, {path}"):
            own = replace(reading, bands=(band,))
            images = open_images(files.enter_context(open_file(path, reading)), own)
            if len(paths) == 1 and isinstance(images, Stack):
                return images
            plane = _single(images)
            # A path may call a filter anything, unless the header names another like it.
            is_named = any(find_band(other, plane.bands) for other in reading.bands)
            if len(plane.bands) > 1 or is_named or are_rivals(band, plane.bands[0]):
                plane = with_bands(plane, own)
            planes.append(plane)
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


def _whole(
    raster: Raster, reading: Reading, origin: str, screen: bool, position: Sequence[float] | None = None
) -> Cutout:
    """`position` is that of the object in a table."""
    (rows, columns), raster = raster.shape, with_bands(raster, reading)
    check_shape(rows, columns, len(raster.bands), PLAIN)
    raster = calibrated(raster)
    middle = raster.centre or _position(raster, (columns - 1) / 2, (rows - 1) / 2)
    setting = _setting(raster, 0, 0, reading)
    if position and raster.sky and middle:
        [x], [y] = raster.sky.pixels(*np.array(position)[:, None])
        is_facing = direction(*position) @ direction(*middle) > 0 and math.isfinite(x + y)
        setting = setting._replace(target=(float(x), float(y)) if is_facing else (math.inf, math.inf))
    return _checked(finish(raster.window(ALL, ALL), raster, origin, middle, setting), reading, screen)


def _cut(field: Raster, source: Source, screen: bool) -> Cutout:
    from galindex.images.detection import fitting_size

    box = source.part["box"]
    x, y = box["x"], box["y"]
    size = box["size"] or fitting_size(field, x, y)
    check_shape(size, size, len(field.bands), PLAIN)
    left, top = box_corner(x, y, size)
    setting = _setting(field, left, top, source.reading)._replace(target=(x - left, y - top))
    cutout = finish(field.box(x, y, size).copy(), field, str(source), _position(field, x, y), setting)
    return _checked(cutout, source.reading, screen)


def _setting(raster: Raster, left: int, top: int, reading: Reading) -> Setting:
    sky = raster.sky or None
    if sky and (left or top):
        sky = sky.starting_at(left, top)
    # Bands that were aligned have the pixels of the file whose grid they took, wherever they now start.
    column, row = (sky.left, sky.top) if sky else (left, raster.shape[0] - 1 - top if raster.upwards else top)
    zero_point = zero_point_of(raster) if raster.linear else None
    return Setting(
        column,
        row,
        raster.upwards,
        sky,
        None,
        None if sky else reading.pixel_scale,
        zero_point,
        "beam" in raster.unit.lower(),
    )


def _position(raster: Raster, x: float, y: float) -> tuple[float, float] | None:
    return raster.sky.position(x, y) if raster.sky else None


def _checked(cutout: Cutout, reading: Reading, screen: bool) -> Cutout:
    if screen:
        screen_cutout(cutout)
    if cutout.linear and (absent := [band for band in reading.bands if band not in cutout.bands]):
        raise UnusableError(
            f"band {', '.join(absent)} has no data at its centre, and only {', '.join(cutout.bands)} has; "
            "leave the galaxy out, or change `bands=`"
        )
    return cutout
