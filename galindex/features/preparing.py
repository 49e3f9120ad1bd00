"""A cutout's frame, made fit to measure: with its holes patched, and for flux, without its sky."""

from typing import NamedTuple

import numpy as np

from galindex.features.background import above_sky, levelled, patch_holes, pits
from galindex.features.locating import SEARCH_SIDE
from galindex.features.stretch import one_or_three_bands
from galindex.images.cutout import Cutout

DIMMEST_PEAK = 128.0
SKY_SAMPLE_SIDE = 45  # enough where the sky is found again around the object


class Prepared(NamedTuple):
    """
    Attributes:
        valid, patched: Where there are data, None for everywhere; and which of them were filled in.
        noise, unit: For flux, the scatter of its sky, and the cutout's flux that is 1 in `pixels`.
    """

    pixels: np.ndarray
    valid: np.ndarray | None
    patched: np.ndarray | None
    noise: float = 0.0
    unit: float = 1.0


def prepare(cutout: Cutout, *, is_careful: bool) -> Prepared:
    pixels = cutout.pixels if is_careful else one_or_three_bands(cutout.pixels)
    found = _prepared(pixels, cutout.valid, cutout.linear, is_careful)
    if is_careful and cutout.linear and (bad := pits(found.pixels, found.noise)) is not None:
        valid = ~bad if cutout.valid is None else cutout.valid & ~bad
        return _prepared(pixels * valid[..., None], valid, True, True)
    # A 16-bit picture may use only the bottom of its range, under the floors that are set for 8 bits.
    if (
        not cutout.linear
        and pixels.dtype != np.uint8
        and 0 < (brightest := float(found.pixels.max())) < DIMMEST_PEAK
    ):
        return found._replace(pixels=found.pixels * np.float32(DIMMEST_PEAK / brightest))
    return found


def _prepared(pixels: np.ndarray, given: np.ndarray | None, linear: bool, is_careful: bool) -> Prepared:
    valid = patched = None
    if given is not None:
        pixels, valid = patch_holes(pixels, given, rims=not is_careful)
        patched = valid & ~given
    if is_careful:
        pixels = levelled(pixels, valid)
    if not linear:
        return Prepared(pixels, valid, patched)
    flux, noise, unit = above_sky(pixels, valid, SKY_SAMPLE_SIDE if is_careful else SEARCH_SIDE)
    return Prepared(flux, valid, patched, noise, unit)
