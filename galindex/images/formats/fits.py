"""FITS, plain, gzipped or tile-compressed: the science image, with its mask applied."""

import gzip
import io
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits

from galindex.images.bands import name_planes
from galindex.images.cutout import COLOUR_BANDS
from galindex.images.formats.fits_header import Cards, band_names, zero_points
from galindex.images.raster import Raster, join_bands
from galindex.images.reading import Reading
from galindex.images.refusal import UnusableError, byte_limit, check_bytes, check_shape
from galindex.images.sky import Sky

Hdu = Any
MAX_EXTENSIONS = 1000
SMALL_FILE = 32 << 20
SCIENCE = re.compile(r"SCI|SCIENCE|IMAGE|FLUX")
MASK = re.compile(r"(?:.*[._ -])?(?:MASK|MSK|DQ|DQMASK|BPM|BADPIX|FLAGS?)(?:[._ -].*|\d*)")
WEIGHT = re.compile(r"(?:.*[._ -])?(?:WHT|WEIGHTS?|WTMAP|IVAR|INVVAR)(?:[._ -].*|\d*)")
OTHER_PRODUCT = re.compile(
    r"(?:.*[._ -])?(?:ERR|ERROR|VAR|VARIANCE|SIGMA|RMS|NOISE|UNCERT|UNCERTAINTY|PSF|SEG|SEGMAP|SEGMENTATION"
    r"|CON|CTX|EXP|EXPMAP|BKG|BACKGROUND|MASKBITS|AREA|SAMP|TIME|WCSDVARR|D2IMARR)(?:[._ -].*|\d*)"
)


def open_images(file: BinaryIO, reading: Reading) -> Raster:
    if file.read(2) == b"\x1f\x8b":
        file = _unzip(file, reading)
    file.seek(0)
    # astropy cannot map scaled integers, so `_values` scales them, one window at a time.
    opened = fits.open(file, memmap=bool(reading.cut), do_not_scale_image_data=True)
    hdus = list(islice(opened, MAX_EXTENSIONS))
    images = [hdu for hdu in hdus if _is_image(hdu)]
    if reading.hdu is not None:
        return _raster(_chosen(hdus, reading.hdu), hdus, reading)
    science = [
        hdu for hdu in images if not any(kind.fullmatch(_role(hdu)) for kind in (MASK, WEIGHT, OTHER_PRODUCT))
    ]
    if not science:
        raise UnusableError(
            f"it holds no science image, only {_contents(hdus)}; choose one with `hdu=`, or fetch it again"
        )
    science = [hdu for hdu in science if SCIENCE.fullmatch(_role(hdu))] or science
    if len(reading.bands) > 1 and (planes := _extension_for_each_band(science, reading.bands)):
        rasters = [_raster(hdu, hdus, replace(reading, bands=())) for hdu in planes]
        return join_bands(rasters, reading.bands)
    return _raster(science[0], hdus, reading)


def _unzip(file: BinaryIO, reading: Reading) -> BinaryIO:
    file.seek(0)
    with gzip.GzipFile(fileobj=file, mode="rb") as packed:
        data = packed.read(SMALL_FILE)
        if not data.startswith(b"SIMPLE"):
            raise UnusableError("it is gzipped but is not FITS; unpack it first")
        if len(data) == SMALL_FILE:  # Measure the rest before keeping any of it.
            check_bytes(packed.seek(byte_limit(reading) + 1), reading)
            packed.seek(0)
            data = packed.read()
    return io.BytesIO(data)


def _is_image(hdu: Hdu) -> bool:
    shape = hdu.shape if isinstance(hdu, fits.PrimaryHDU | fits.ImageHDU | fits.CompImageHDU) else ()
    return len(shape) >= 2 and min(shape) > 0 and sum(side > 1 for side in shape) >= 2


def _role(hdu: Hdu) -> str:
    """LSST and DECam files give the role in a card of its own, and number or name extensions by detector."""
    cards = Cards(hdu.header)
    return (cards.text("EXTTYPE", "PRODTYPE") or hdu.name).upper()


def _contents(hdus: Sequence[Hdu]) -> str:
    return ", ".join(
        f"{number} {hdu.name} ({'image' if _is_image(hdu) else 'no image'})"
        for number, hdu in enumerate(hdus[:12])
    )


def _chosen(hdus: Sequence[Hdu], choice: str | int) -> Hdu:
    for number, hdu in enumerate(hdus):
        if choice in (number, hdu.name.upper()) and _is_image(hdu):
            return hdu
    raise UnusableError(f"it has no image in extension {choice}; give `hdu=` one of {_contents(hdus)}")


def _extension_for_each_band(science: Sequence[Hdu], bands: tuple[str, ...]) -> list[Hdu] | None:
    by_band = {(band_names(Cards(hdu.header), 1) or (hdu.name,))[0].lower(): hdu for hdu in science[::-1]}
    planes = [by_band.get(band.lower()) for band in bands]
    return None if any(plane is None for plane in planes) else planes


def _raster(hdu: Hdu, hdus: Sequence[Hdu], reading: Reading) -> Raster:
    cards = Cards(hdu.header, hdus[0].header)
    (rows, columns, planes), values = _values(hdu, reading)
    bad_pixels = _bad_pixels(hdu, hdus, reading)
    named = band_names(cards, planes)
    # Eight-bit planes are a rendered picture, whose colours come red first.
    display = planes == 3 and hdu.header["BITPIX"] == 8 and _scaling(hdu) == (1, 0)
    if display and (named is None or sorted(name[0].lower() for name in named) == ["b", "g", "r"]):
        colours = {colour[0]: colour for colour in COLOUR_BANDS}
        named = tuple(colours[name[0].lower()] for name in named or "rgb")
    bands = named or name_planes(planes, reading.bands)

    def window(rows: slice, columns: slice) -> np.ndarray:
        pixels = values(rows, columns)
        for find in bad_pixels:
            pixels = np.where(find(rows, columns), np.float32("nan"), pixels)
        return pixels

    sky = Sky.from_header(hdu.header, rows) if hdu.shape[-2:] == (rows, columns) or planes == 1 else None
    return Raster((rows, columns), bands, not display, window, zero_points(cards, bands), sky)


def _scaling(hdu: Hdu) -> tuple[float, float]:
    cards = Cards(hdu.header)
    return cards.number("BSCALE") or 1, cards.number("BZERO") or 0


def _values(hdu: Hdu, reading: Reading) -> tuple[tuple[int, int, int], Callable[[slice, slice], np.ndarray]]:
    """The (rows, columns, planes) of an extension, and a reader of its physical values, top row first."""
    shape = hdu.shape
    axes = [axis for axis, side in enumerate(shape) if side > 1]
    if len(axes) > 3:
        raise UnusableError(f"its shape is {shape}; expected one image or one cube of bands")
    bands_last = len(axes) == 3 and shape[axes[2]] < shape[axes[0]] and shape[axes[2]] <= 8
    down, across = axes[:2] if bands_last else axes[-2:]
    height, width = shape[down], shape[across]
    planes = math.prod(shape) // (height * width)
    check_shape(height, width, planes, reading)
    scale, zero = _scaling(hdu)
    blank = Cards(hdu.header).number("BLANK") if hdu.header["BITPIX"] > 0 else None
    stored = _stored(hdu, reading)

    def values(rows: slice, columns: slice) -> np.ndarray:
        top, bottom, _ = rows.indices(height)
        box = {down: slice(height - bottom, height - top), across: columns}
        raw = stored[tuple(box.get(axis, slice(None)) for axis in range(len(shape)))]
        raw = np.moveaxis(raw, (down, across), (0, 1))
        raw = raw.reshape(*raw.shape[:2], planes)[::-1]
        pixels = raw if (scale, zero) == (1, 0) else raw.astype(np.float64) * scale + zero
        return pixels if blank is None or raw.dtype.kind == "f" else np.where(raw == blank, np.nan, pixels)

    return (height, width, planes), values


def _stored(hdu: Hdu, reading: Reading) -> Any:
    if isinstance(hdu, fits.CompImageHDU):
        check_bytes(math.prod(map(int, hdu.tile_shape)) * abs(hdu.header["BITPIX"]) // 8, reading)
        return hdu.section
    try:
        return hdu.data
    except (TypeError, ValueError):
        raise UnusableError("the file is truncated: it ends before its pixels do; fetch it again") from None


def _bad_pixels(
    image: Hdu, hdus: Sequence[Hdu], reading: Reading
) -> list[Callable[[slice, slice], np.ndarray]]:
    """A finder of unusable pixels for each mask and weight map that belongs to the image."""
    if MASK.fullmatch(_role(image)) or WEIGHT.fullmatch(_role(image)):
        return []
    alike = [hdu for hdu in hdus if _is_image(hdu) and hdu.shape in (image.shape, image.shape[-2:])]
    roles = [(hdu, _role(hdu)) for hdu in alike]
    peers = [hdu for hdu, role in roles if role == _role(image)]
    finders = []
    for kind in (MASK, WEIGHT):
        maps = [hdu for hdu, role in roles if kind.fullmatch(role)]
        # With several detectors or bands in a file, the nth map belongs to the nth image.
        if len(maps) > 1 and len(peers) == 1:
            peers = [
                hdu
                for hdu, role in roles
                if not any(k.fullmatch(role) for k in (MASK, WEIGHT, OTHER_PRODUCT))
            ]
        if maps and image in peers:
            own = maps[min(peers.index(image), len(maps) - 1)]
            bits = _fatal_bits(Cards(own.header, hdus[0].header)) if kind is MASK else None
            finders.append(_finder(_values(own, reading)[1], bits))
    return finders


def _finder(
    values: Callable[[slice, slice], np.ndarray], bits: int | None
) -> Callable[[slice, slice], np.ndarray]:
    if bits is None:
        return lambda *box: ~(values(*box) > 0)
    return lambda *box: values(*box).astype(np.int64) & bits != 0


def _fatal_bits(cards: Cards) -> int:
    """Any flag marks a bad pixel, except in the LSST and JWST pipelines, which also flag good ones."""
    planes = [cards.number(key) for key in ("MP_BAD", "MP_NO_DATA")]
    if any(plane is not None for plane in planes):
        return sum(1 << int(plane) for plane in planes if plane is not None)
    return 1 if cards.text("TELESCOP") == "JWST" else -1
