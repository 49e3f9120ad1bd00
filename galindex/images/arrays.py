"""The meaning of a bare array: which axis holds the bands, and whether it is a picture or linear flux."""

from dataclasses import replace
from typing import Any

import numpy as np

from galindex.images.bands import filter_name, name_planes
from galindex.images.cutout import COLOUR_BANDS, GREY_BANDS
from galindex.images.masks import defects
from galindex.images.raster import Raster, RowNames, Stack
from galindex.images.reading import Reading
from galindex.images.refusal import MAX_BANDS, UnusableError, check_shape

MAX_UNNAMED_BANDS = 6
ROWS_THAT_DECIDE = 8
SAMPLE_SIDE = 512


def picture_raster(pixels: np.ndarray, white: float, *, red_first: bool) -> Raster:
    """Grey or colour display values from 0 to `white`, with or without a last channel of alpha."""
    channels = pixels.shape[2]
    colours = 3 if channels >= 3 else 1

    def window(rows: slice, columns: slice) -> np.ndarray:
        values = pixels[rows, columns]
        if values.dtype != np.uint8:
            values = (values.astype(np.float64) * 255 / white).clip(0, 255)
        colour = values[..., colours - 1 :: -1] if red_first else values[..., :colours]
        alpha = values[..., colours:]
        if channels == colours or alpha.min() == 255:
            return colour
        return np.where(alpha > 0, colour * (alpha / np.float32(255)), np.nan)

    return Raster(pixels.shape[:2], COLOUR_BANDS if colours == 3 else GREY_BANDS, False, window)


def array_raster(array: np.ndarray, reading: Reading) -> Raster:
    """One image: 2-D, or with its bands first or last."""
    pixels = _bands_last(array, reading)
    return _raster(pixels, _white_level(pixels, array.shape[-1] == 3, reading), reading)


def flux_raster(flux: Any, reading: Reading, band: Any = None, mask: Any = None, ivar: Any = None) -> Raster:
    """One row of the Multimodal Universe: flux, with the names of its bands, a mask and inverse variances."""
    pixels = _bands_last(np.asarray(flux), reading).astype(np.float32)
    if ivar is not None and np.any(ivar):
        pixels[~(_bands_last(np.asarray(ivar), reading) > 0)] = np.nan
    if mask is not None:
        flags = _bands_last(np.asarray(mask), reading) != 0
        # Some of its surveys mark the good pixels and others the bad, which are the fewer.
        flags = ~flags if (flags | np.isnan(pixels)).mean() > 0.5 and flags.any() else flags
        pixels = np.where(defects(flags, pixels), np.float32("nan"), pixels)
    texts = [] if band is None else np.ravel(band).tolist()
    names = tuple(filter_name(text.decode() if isinstance(text, bytes) else text) or "" for text in texts)
    count = pixels.shape[2]
    names = names if len({*names} - {""}) == len(names) == count else name_planes(count, reading.bands)
    return Raster(pixels.shape[:2], names, True, lambda *box: pixels[box])


def is_stack(array: Any, reading: Reading) -> bool:
    if array.ndim != 3:
        return array.ndim == 4
    count, _, last = array.shape
    if last <= MAX_UNNAMED_BANDS or last == len(reading.bands) > 1 or count == 1:
        return False
    if reading.bands:
        return count != len(reading.bands)
    return count != 3 if array.dtype == np.uint8 else count > MAX_UNNAMED_BANDS


def array_stack(array: Any, reading: Reading) -> Stack:
    """Images along the first axis of an array that stays on disk. All rows are read by the same rule."""
    count = array.shape[0]
    if count == 0:
        raise UnusableError("the stack has no rows; check how it was written")
    # A stand-in with no memory behind it, to apply the limits before a row is read.
    _bands_last(np.broadcast_to(np.zeros((), array.dtype), array.shape[1:]), reading)
    levels = [
        _white_level(_bands_last(array[row], reading), array.shape[-1] == 3, reading)
        for row in range(min(count, ROWS_THAT_DECIDE))
    ]
    white = None if None in levels else max(level or 0 for level in levels)
    return Stack(
        count,
        lambda row: _raster(_bands_last(array[row], reading), white, reading),
        lambda: (RowNames() for _ in range(count)),
    )


def _bands_last(array: np.ndarray, reading: Reading) -> np.ndarray:
    if array.dtype.kind not in "buif":
        raise UnusableError(f"its values are of type {array.dtype}; expected real numbers")
    if array.ndim > 3:
        array = array.squeeze()
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim != 3 or min(array.shape[0], array.shape[2]) > MAX_BANDS:
        raise UnusableError(
            f"its shape is {array.shape}; expected one image, with up to {MAX_BANDS} bands first or last"
        )
    elif array.shape[0] < array.shape[2]:
        array = np.moveaxis(array, 0, 2)
    rows, columns, bands = array.shape
    check_shape(rows, columns, bands, reading)
    return array


def _white_level(pixels: np.ndarray, three_channels_last: bool, reading: Reading) -> float | None:
    """The value of white if these are display values; None for linear flux."""
    if pixels.dtype == np.uint8:
        return 255
    if reading.bands or pixels.shape[2] > 4:
        return None
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2:
        return 65535
    step = max(1, max(pixels.shape) // SAMPLE_SIDE)
    sample = np.ma.masked_invalid(pixels[::step, ::step].astype(np.float64)).compressed()
    if not sample.size or sample.min() < 0 or sample.max() > 255:
        return None
    peak = sample.max()
    white = 1 if peak <= 1 else 255
    levels = sample * (255 / white)
    was_8_bit = (peak == 0 or levels.max() > 0.5) and np.abs(levels - levels.round()).max() < 1e-3
    return white if was_8_bit or (three_channels_last and peak > white / 4) else None


def _raster(pixels: np.ndarray, white: float | None, reading: Reading) -> Raster:
    planes = pixels.shape[2]
    if np.ma.is_masked(pixels):
        pixels = np.ma.filled(pixels.astype(np.result_type(pixels, np.float32)), np.nan)
    pixels = np.asarray(pixels)
    if white and planes <= 4 and (planes == 3 or planes != len(reading.bands)):
        return picture_raster(pixels, white, red_first=True)
    raster = Raster(pixels.shape[:2], name_planes(planes, reading.bands), True, lambda *box: pixels[box])
    return replace(raster, linear=False) if white else raster
