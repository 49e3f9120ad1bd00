"""Putting a galaxy's bands, or pieces of one band, on one pixel grid by their world coordinates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from galindex.images.bands import bluest_first
from galindex.images.calibration import common_zero_points
from galindex.images.finishing import fill_values
from galindex.images.raster import Raster
from galindex.images.refusal import MAX_CUTOUT_PIXELS, UnusableError

if TYPE_CHECKING:
    from galindex.images.sky import Sky

SAME_GRID_PIXELS = 0.05
SAME_SCALE = 0.99
KNOT_SPACING = 32  # pixels between those that are mapped exactly; distortion is linear over so few
SPLINE_MARGIN = 8
MOST_TRIMMED = 0.3  # of a side


def join_bands(rasters: Sequence[Raster], names: Sequence[str]) -> Raster:
    """One image from one-band images, on the finest grid; among equals, the middle band's, as in SDSS."""
    order = bluest_first(names)
    order = order[len(order) // 2 :] + order[: len(order) // 2]
    first, first_name = rasters[order[0]], names[order[0]]
    for raster, name in zip(rasters, names, strict=True):
        if len(raster.bands) != 1:
            raise UnusableError(f"the image of band {name} has {len(raster.bands)} planes; give it only one")
        if raster.linear != first.linear:
            raise UnusableError(f"of bands {first_name} and {name} only one is linear flux; save them alike")
    given = rasters
    if not all(_share_a_grid(first, raster) for raster in rasters):
        for raster, name in zip(rasters, names, strict=True):
            if not raster.sky:
                shapes = " and ".join(
                    f"band {name} has shape {raster.shape}"
                    for raster, name in zip(rasters, names, strict=True)
                )
                raise UnusableError(
                    f"{shapes}, and {name} has no WCS to align it by; resample them to one grid"
                )
        areas = [_sky(rasters[number]).pixel_area for number in order]
        first = next(
            rasters[number]
            for number, area in zip(order, areas, strict=True)
            if SAME_SCALE * area <= min(areas)
        )
        rasters = [
            raster if _share_a_grid(first, raster) else _resampled(raster, first, name)
            for raster, name in zip(rasters, names, strict=True)
        ]
    joined = replace(
        first,
        bands=tuple(names),
        window=lambda rows, columns: np.dstack([raster.window(rows, columns) for raster in rasters]),
        zero_points=common_zero_points(rasters, names, first),
    )
    return joined if rasters is given else _trimmed(joined, given)


def mosaic(pieces: Sequence[Raster]) -> Raster:
    """One image from overlapping pieces, on the grid of the largest, extended to hold them all."""
    pieces = sorted(pieces, key=lambda piece: -piece.shape[0] * piece.shape[1])
    if len(pieces) == 1 or not all(piece.sky for piece in pieces):
        return pieces[0]
    x, y = np.hstack([_mapped(piece, pieces[0], *_corners(piece)) for piece in pieces]).round()
    shape = int(np.ptp(y)) + 1, int(np.ptp(x)) + 1
    if shape[0] * shape[1] > MAX_CUTOUT_PIXELS:
        raise UnusableError("its pieces lie too far apart to be one cutout; choose one with `hdu=`")
    whole = replace(pieces[0], shape=shape, sky=_sky(pieces[0]).starting_at(x.min(), y.min()))
    layers = [_resampled(piece, whole, piece.bands[0]) for piece in pieces]

    def window(rows: slice, columns: slice) -> np.ndarray:
        pixels = layers[0].window(rows, columns)
        for layer in layers[1:]:
            pixels = np.where(np.isnan(pixels) | (pixels == 0), layer.window(rows, columns), pixels)
        return pixels

    return replace(whole, window=window)


def _trimmed(joined: Raster, bands: Sequence[Raster]) -> Raster:
    """Without the margins that some band does not reach, unless they come near the centre."""
    corners = np.array([_mapped(band, joined, *_edges(band)) for band in bands])
    sides = np.array(joined.shape[::-1])
    left, top = start = np.ceil(corners.min(axis=2).max(axis=0).clip(0, None)).astype(int)
    right, bottom = stop = np.minimum(np.floor(corners.max(axis=2).min(axis=0)) + 1, sides).astype(int)
    if (np.maximum(start, sides - stop) > MOST_TRIMMED * sides).any():
        return joined

    def window(rows: slice, columns: slice) -> np.ndarray:
        down, across = range(top, bottom)[rows], range(left, right)[columns]
        return joined.window(slice(down.start, down.stop), slice(across.start, across.stop))

    sky, shape = _sky(joined), (int(bottom - top), int(right - left))
    centre = sky.position(*(sides - 1) / 2)
    return replace(joined, shape=shape, window=window, sky=sky.starting_at(left, top), centre=centre)


def _share_a_grid(first: Raster, other: Raster) -> bool:
    if first.shape != other.shape:
        return False
    if first.sky == other.sky or not (first.sky and other.sky):
        return True
    corners = _corners(first)
    return bool(np.abs(_mapped(first, other, *corners) - corners).max() < SAME_GRID_PIXELS)


def _resampled(raster: Raster, grid: Raster, name: str) -> Raster:
    """By cubic splines, which keep the noise and sharpness that linear interpolation would smooth."""
    from scipy import ndimage

    x, y = _mapped(grid, raster, *_corners(grid))
    if not (x.max() > 0 and y.max() > 0 and x.min() < raster.shape[1] and y.min() < raster.shape[0]):
        raise UnusableError(f"band {name} shows another part of the sky than the others; check the files")
    gain = (
        1
        if raster.is_surface_brightness or not raster.linear
        else _sky(grid).pixel_area / _sky(raster).pixel_area
    )

    def window(rows: slice, columns: slice) -> np.ndarray:
        down, across = (
            np.arange(*span.indices(side)) for span, side in zip((rows, columns), grid.shape, strict=True)
        )
        knots = [np.linspace(span[0], span[-1], 2 + len(span) // KNOT_SPACING) for span in (across, down)]
        x, y = (
            ndimage.zoom(values, np.divide((len(down), len(across)), values.shape), order=1, mode="nearest")
            for values in _mapped(grid, raster, *np.meshgrid(*knots))
        )
        inside = (np.abs(x - (raster.shape[1] - 1) / 2) <= raster.shape[1] / 2) & (
            np.abs(y - (raster.shape[0] - 1) / 2) <= raster.shape[0] / 2
        )
        if not inside.any():
            return np.full((*x.shape, 1), np.nan)
        top, left = (max(0, int(values[inside].min()) - SPLINE_MARGIN) for values in (y, x))
        bottom, right = (int(values[inside].max()) + SPLINE_MARGIN for values in (y, x))
        given = raster.window(slice(top, bottom), slice(left, right))[..., 0].astype(np.float64)
        missing, points = (
            ~np.isfinite(given) | (raster.linear and fill_values(np.nan_to_num(given)[..., None])[..., 0]),
            [y - top, x - left],
        )
        if missing.any():  # filled from their neighbours, so that the spline does not ring
            given = given[
                tuple(ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True))
            ]
            inside &= ndimage.map_coordinates(missing, points, order=0, mode="nearest") == 0
        return np.where(
            inside, gain * ndimage.map_coordinates(np.nan_to_num(given), points, mode="nearest"), np.nan
        )[..., None]

    return replace(raster, shape=grid.shape, window=window, sky=grid.sky)


def _corners(raster: Raster) -> np.ndarray:
    rows, columns = raster.shape
    return np.array([[0, columns - 1] * 2, [0, 0, rows - 1, rows - 1]], dtype=float)


def _edges(raster: Raster) -> np.ndarray:
    """The outer corners of the corner pixels."""
    return _corners(raster) + np.array([[-0.5, 0.5] * 2, [-0.5, -0.5, 0.5, 0.5]])


def _mapped(source: Raster, target: Raster, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The x and y in `target` of pixels of `source`."""
    return np.reshape(_sky(target).pixels(*_sky(source).degrees(x.ravel(), y.ravel())), (2, *x.shape))


def _sky(raster: Raster) -> "Sky":
    assert raster.sky is not None
    return raster.sky
