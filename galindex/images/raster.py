"""What a file format hands over: one image or a stack of them, read on demand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from galindex.images.bands import are_unnamed, bluest_first, find_band, missing_bands
from galindex.images.reading import Reading
from galindex.images.refusal import UnusableError

if TYPE_CHECKING:
    from galindex.images.sky import Sky

ALL = slice(None)


@dataclass(frozen=True)
class Raster:
    """An image of any size.

    Attributes:
        shape: Rows and columns.
        window: Given slices of rows (from the top) and columns, returns (rows, columns, bands), with NaN
            where there are no data. Display values run from 0 to 255.
        zero_points: The magnitude of one unit of flux in each band, if all are known.
        centre: RA and Dec, where they are not those of the middle pixel by `sky`.
        is_surface_brightness: Whether values are per solid angle, and not per pixel.
        unit: As the file gives it.
        chips: For a wide field, the numbers of the extensions that hold the camera's other detectors.
        upwards: Whether the file counts its rows from the bottom.
    """

    shape: tuple[int, int]
    bands: tuple[str, ...]
    linear: bool
    window: Callable[[slice, slice], np.ndarray]
    zero_points: tuple[float, ...] | None = None
    sky: "Sky | None" = None
    centre: tuple[float, float] | None = None
    is_surface_brightness: bool = False
    unit: str = ""
    chips: tuple[int, ...] = ()
    upwards: bool = False

    def box(self, x: float, y: float, size: int) -> np.ndarray:
        """The square around a point, with NaN beyond the edges so that the point stays in the middle."""
        left, top = box_corner(x, y, size)
        rows = slice(max(top, 0), min(top + size, self.shape[0]))
        columns = slice(max(left, 0), min(left + size, self.shape[1]))
        if rows.start >= rows.stop or columns.start >= columns.stop:
            raise UnusableError("the box is outside the field, which has changed; cut the field again")
        inside = self.window(rows, columns)
        if inside.shape[:2] == (size, size):
            return inside
        padded = np.full((size, size, len(self.bands)), np.nan, np.result_type(inside, np.float32))
        padded[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left] = inside
        return padded


def box_corner(x: float, y: float, size: int) -> tuple[int, int]:
    return round(x - (size - 1) / 2), round(y - (size - 1) / 2)


class RowNames(NamedTuple):
    id: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Stack:
    """Many images in one file."""

    count: int
    raster: Callable[[int], Raster]
    entries: Callable[[], Iterator[RowNames]]


def with_bands(raster: Raster, reading: Reading) -> Raster:
    """Exactly the bands that were asked for; or the index's usual ones, if the image has them."""
    wanted = reading.bands or (reading.usual_bands if raster.linear else ())
    if not wanted or raster.bands == wanted:
        return raster
    named = () if are_unnamed(raster.bands) else raster.bands
    if not named and len(raster.bands) == len(wanted):
        return replace(raster, bands=wanted)
    found = [find_band(band, named) for band in wanted]
    if None in found and reading.bands:
        raise missing_bands(wanted, named, "its planes name")
    if None in found:
        return raster
    planes = [named.index(str(band)) for band in found]
    zero_points = raster.zero_points and tuple(raster.zero_points[plane] for plane in planes)
    return replace(
        raster, bands=wanted, window=lambda *box: raster.window(*box)[..., planes], zero_points=zero_points
    )


def calibrated(raster: Raster) -> Raster:
    """The image with its bluest band first, and every band in that band's unit."""
    if len(raster.bands) == 1:
        return raster
    order = bluest_first(raster.bands)
    if order == sorted(order) and len(set(raster.zero_points or ())) < 2:
        return raster

    def window(rows: slice, columns: slice) -> np.ndarray:
        pixels = raster.window(rows, columns)[..., order]
        if raster.linear and raster.zero_points:
            zero_points = np.array(raster.zero_points)[order]
            return pixels * 10 ** (-0.4 * (zero_points - zero_points[0]))
        return pixels

    shared = raster.zero_points and (raster.zero_points[order[0]],) * len(order)
    return replace(raster, bands=tuple(raster.bands[i] for i in order), window=window, zero_points=shared)
