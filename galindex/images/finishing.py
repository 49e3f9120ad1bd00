"""From raw pixels to the conventions of `Cutout`: number type, range, missing pixels and missing bands."""

import math

import cv2
import numpy as np

from galindex.images.cutout import COLOUR_BANDS, GREY_BANDS, Cutout, Setting
from galindex.images.raster import Raster
from galindex.images.screening import middle, misses_centre, subsample

# Beyond 2 to this power, or its inverse, sums of squares leave the range of float32.
SAFE_EXPONENT = 40
ZERO_RUN = 9
LONE_COUNTS = 5


def finish(
    pixels: np.ndarray, raster: Raster, origin: str, position: tuple[float, float] | None, setting: Setting
) -> Cutout:
    """Make a cutout from a window of a raster. The window is never written to."""
    bands, valid = raster.bands, None
    if raster.linear or pixels.dtype != np.uint8:
        pixels = _interleaved(pixels, np.result_type(pixels.dtype, np.float32).newbyteorder("="))
        missing = ~np.isfinite(pixels)
        if missing.any():
            pixels[missing] = 0
        if raster.linear:
            missing |= fill_values(pixels)
        if missing.any():
            kept = _bands_on_target(missing)
            valid = ~missing[..., kept].any(axis=2)
            pixels, bands = pixels[..., kept], tuple(bands[band] for band in kept)
            pixels[~valid] = 0
        pixels, setting = (
            _in_safe_range(pixels, setting) if raster.linear else (_in_fewest_bits(pixels), setting)
        )
    if bands == COLOUR_BANDS and _is_grey(subsample(pixels)) and _is_grey(pixels):
        pixels, bands = pixels[..., :1], GREY_BANDS
    ra, dec = position or (None, None)
    valid = None if valid is None or valid.all() else valid
    pixels = np.require(pixels, requirements=("C", "W"))
    return Cutout(pixels, bands, raster.linear, origin, valid, ra, dec, setting)


def _interleaved(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A copy in C order. From a cube of planes, band by band is several times quicker."""
    copy = np.empty(pixels.shape, dtype)
    for band in range(pixels.shape[2]):
        copy[..., band] = pixels[..., band]
    return copy


def _is_grey(pixels: np.ndarray) -> bool:
    return pixels[..., 0].tobytes() == pixels[..., 1].tobytes() == pixels[..., 2].tobytes()


def _in_fewest_bits(pixels: np.ndarray) -> np.ndarray:
    rounded = pixels.round()
    return rounded.astype(np.uint8) if np.abs(pixels - rounded).max() < 1e-3 else pixels.astype(np.float32)


def _in_safe_range(pixels: np.ndarray, setting: Setting) -> tuple[np.ndarray, Setting]:
    """Change an extreme unit by a power of two, which alters no ratio."""
    exponent = int(np.frexp(max(pixels.max(), -pixels.min()))[1])
    if abs(exponent) > SAFE_EXPONENT:
        pixels = np.ldexp(pixels, -exponent)
        if setting.zero_point is not None:
            setting = setting._replace(zero_point=setting.zero_point - 2.5 * math.log10(2) * exponent)
    return pixels.astype(np.float32, copy=False), setting


def fill_values(pixels: np.ndarray) -> np.ndarray:
    """Where a pipeline wrote a number such as -1e30, or runs of zeros, for pixels it had not observed."""
    peak = float(pixels.max())
    filled = pixels < -1e12 * peak if peak > 0 else np.zeros(pixels.shape, bool)
    zero = pixels == 0
    if np.count_nonzero(zero) < ZERO_RUN:
        return filled
    runs = [_runs(zero[..., band]) for band in range(pixels.shape[2])]
    some_band_is_complete = not all(run.any() for run in runs)
    for band, run in enumerate(runs):
        empty_band = run.all() and not zero.all()
        is_gap = some_band_is_complete and not _has_lone_counts(zero[..., band])
        if run.any() and (empty_band or is_gap or _shows_sky(pixels[..., band])):
            filled[..., band] |= run
    return filled


def _runs(mask: np.ndarray) -> np.ndarray:
    image, line = mask.astype(np.uint8), np.ones((1, ZERO_RUN), np.uint8)
    across, down = (cv2.morphologyEx(image, cv2.MORPH_OPEN, kernel) for kernel in (line, line.T))
    return (across > 0) | (down > 0)


def _has_lone_counts(zero: np.ndarray) -> bool:
    """As in an ultraviolet or X-ray image, whose zeros are pixels that no photon happened to reach."""
    around = zero[:-2, 1:-1] & zero[2:, 1:-1] & zero[1:-1, :-2] & zero[1:-1, 2:]
    return bool(np.count_nonzero(around & ~zero[1:-1, 1:-1]) >= LONE_COUNTS)


def _shows_sky(plane: np.ndarray) -> bool:
    """Whether the non-zero pixels include sky. If not, the zeros are sky, as in a model or clipped map."""
    values = plane[plane != 0]
    if values.size < plane.size / 10:
        return False
    median = np.median(values)
    return bool(np.mean(values < 0) > 0.02 or median / 2 < values.min() < median)


def _bands_on_target(missing: np.ndarray) -> list[int]:
    """Leave out a band that missed the object, for its gap would erase the object from the other bands."""
    bands = list(range(missing.shape[2]))
    if not middle(missing).any():
        return bands
    return [band for band in bands if not misses_centre(missing[..., band])] or bands
