"""The physical values of one FITS extension, a window at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from galindex.images.formats.fits_header import Cards
from galindex.images.reading import Reading
from galindex.images.refusal import UnusableError, check_bytes, check_shape

Hdu = Any
Window = Callable[[slice, slice], np.ndarray]

POGSON = 2.5 / math.log(10)
MOST_ASINH = 25  # a Pan-STARRS skycell's values are magnitudes of flux, far below this
PROBE_SIDE = 256


def scaling(hdu: Hdu) -> tuple[float, float]:
    cards = Cards(hdu.header)
    return cards.number("BSCALE") or 1, cards.number("BZERO") or 0


def pixel_values(hdu: Hdu, reading: Reading) -> tuple[tuple[int, int, int], Window]:
    """The (rows, columns, planes) of an extension, and a reader of its values, top row first."""
    cards, fixed = Cards(hdu.header), _total_intensity(hdu)
    shape = [1 if axis in fixed else side for axis, side in enumerate(hdu.shape)]
    axes = [axis for axis, side in enumerate(shape) if side > 1]
    if len(axes) > 3:
        raise UnusableError(f"its shape is {hdu.shape}; expected one image or one cube of bands")
    bands_last = len(axes) == 3 and shape[axes[2]] < shape[axes[0]] and shape[axes[2]] <= 8
    down, across = axes[:2] if bands_last else axes[-2:]
    height, width = shape[down], shape[across]
    planes = math.prod(shape) // (height * width)
    check_shape(height, width, planes, reading)
    scale, zero = scaling(hdu)
    blank = cards.number("BLANK") if hdu.header["BITPIX"] > 0 else None
    stored = _stored(hdu, reading)

    def values(rows: slice, columns: slice) -> np.ndarray:
        top, bottom, _ = rows.indices(height)
        box = fixed | {down: slice(height - bottom, height - top), across: columns}
        raw = stored[tuple(box.get(axis, slice(None)) for axis in range(len(shape)))]
        raw = np.moveaxis(raw, (down, across), (0, 1))
        raw = raw.reshape(*raw.shape[:2], planes)[::-1]
        pixels = raw if (scale, zero) == (1, 0) else raw.astype(np.float64) * scale + zero
        return pixels if blank is None or raw.dtype.kind == "f" else np.where(raw == blank, np.nan, pixels)

    softening, offset = cards.number("BSOFTEN"), cards.number("BOFFSET")
    if softening and offset is not None:  # a linear cutout of a skycell may have kept these cards
        middle = (
            slice(max(0, (side - PROBE_SIDE) // 2), (side + PROBE_SIDE) // 2) for side in (height, width)
        )
        if not (np.abs(values(*middle)) > MOST_ASINH).any():
            return (
                height,
                width,
                planes,
            ), lambda *box: offset + 2 * softening * np.sinh(values(*box) / POGSON)
    return (height, width, planes), values


def _total_intensity(hdu: Hdu) -> dict[int, slice]:
    """The plane of Stokes I, whose code is 1, by its axis. Other polarisations are no colours."""
    cards, count = Cards(hdu.header), len(hdu.shape)
    for number in range(3, count + 1):
        if cards.text(f"CTYPE{number}") == "STOKES" and (side := hdu.shape[count - number]) > 1:
            first, pixel, step = (
                1 if (value := cards.number(f"{key}{number}")) is None else value
                for key in ("CRVAL", "CRPIX", "CDELT")
            )
            plane = round((1 - first) / step + pixel - 1)
            if not 0 <= plane < side:
                raise UnusableError("its Stokes axis has no total intensity (I); make that image first")
            return {count - number: slice(plane, plane + 1)}
    return {}


def _stored(hdu: Hdu, reading: Reading) -> Any:
    if hasattr(hdu, "tile_shape"):
        check_bytes(math.prod(map(int, hdu.tile_shape)) * abs(hdu.header["BITPIX"]) // 8, reading)
        return hdu.section
    try:
        return hdu.data
    except (TypeError, ValueError):
        raise UnusableError("the file is truncated: it ends before its pixels do; fetch it again") from None
