"""What a file format hands over: one image or a stack of them, read on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from galindex.images.bands import bluest_first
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
        centre: RA and Dec, for an image that has a position but no `sky`.
    """

    shape: tuple[int, int]
    bands: tuple[str, ...]
    linear: bool
    window: Callable[[slice, slice], np.ndarray]
    zero_points: tuple[float, ...] | None = None
    sky: "Sky | None" = None
    centre: tuple[float, float] | None = None

    def box(self, x: float, y: float, size: int) -> np.ndarray:
        """The square around a point, with NaN beyond the edges so that the point stays in the middle."""
        top, left = round(y - (size - 1) / 2), round(x - (size - 1) / 2)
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


class RowNames(NamedTuple):
    id: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Stack:
    """Many images in one file."""

    count: int
    raster: Callable[[int], Raster]
    entries: Callable[[], Iterator[RowNames]]


def join_bands(rasters: Sequence[Raster], names: Sequence[str]) -> Raster:
    """One image from one-band images on the same pixel grid."""
    first = rasters[0]
    for raster, name in zip(rasters, names, strict=True):
        if len(raster.bands) != 1:
            raise UnusableError(f"the image of band {name} has {len(raster.bands)} planes; give it only one")
        if raster.shape != first.shape:
            raise UnusableError(
                f"band {name} has shape {raster.shape} and band {names[0]} has {first.shape}; "
                "resample them to one grid"
            )
        if raster.linear != first.linear:
            raise UnusableError(f"of bands {names[0]} and {name} only one is linear flux; save them alike")
    zero_points = tuple(raster.zero_points[0] for raster in rasters if raster.zero_points)
    return replace(
        first,
        bands=tuple(names),
        window=lambda rows, columns: np.dstack([raster.window(rows, columns) for raster in rasters]),
        zero_points=zero_points if len(zero_points) == len(rasters) else None,
    )


def calibrated(raster: Raster) -> Raster:
    """The image with its bluest band first, and every band in that band's unit."""
    if len(raster.bands) == 1:
        return raster
    order = bluest_first(raster.bands)
    if order == sorted(order) and not raster.zero_points:
        return raster

    def window(rows: slice, columns: slice) -> np.ndarray:
        pixels = raster.window(rows, columns)[..., order]
        if raster.linear and raster.zero_points:
            zero_points = np.array(raster.zero_points)[order]
            return pixels * 10 ** (-0.4 * (zero_points - zero_points[0]))
        return pixels

    return replace(raster, bands=tuple(raster.bands[i] for i in order), window=window, zero_points=None)
