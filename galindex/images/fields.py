"""Choose the boxes to cut from wide fields."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from galindex.errors import BadImageError
from galindex.images.detection import detect_objects, tiles
from galindex.images.loading import open_field
from galindex.images.raster import Raster
from galindex.images.refusal import UnusableError, decoding
from galindex.images.sky import direction
from galindex.images.source import Source
from galindex.progress import log

Found = Source | BadImageError
COVERAGE_BOX = 5


def longest_side(field: Source) -> int:
    """0 for what is not one readable image."""
    try:
        with decoding(field):
            return max(open_field(field).shape)
    except BadImageError:
        return 0


def each_chip(field: Source) -> list[Source]:
    """The field, and one more for each other detector in its file."""
    try:
        with decoding(field):
            chips = open_field(field).chips
    except BadImageError:  # cutting it will say why
        chips = ()
    return [field, *(replace(field, id=f"{field.id}_hdu{n}", part=field.part | {"hdu": n}) for n in chips)]


def cut_at_detections(field: Source, size: int | None) -> Iterator[Found]:
    try:
        yield from _detections(field, size)
    except BadImageError as error:
        yield error


def _detections(field: Source, size: int | None) -> Iterator[Source]:
    with decoding(field):
        raster = open_field(field)
    seen = set()
    for tile in tiles(raster.shape):
        with decoding(field):
            objects = detect_objects(raster, tile)
        for x, y, side in objects:
            if (x, y) not in seen:
                seen.add((x, y))
                yield _box(field, f"{field.id}_x{x}_y{y}", x, y, size or side)
    if not seen:
        raise BadImageError(str(field), "no object was detected in it; cut it at a catalogue's positions")


def cut_at_positions(
    fields: list[Source], positions: Iterable[tuple[str, float, float]], size: int | None
) -> Iterator[Found]:
    """Cut each position from the field in which it has data and lies farthest from an edge."""
    table = list(positions)
    ra, dec = np.array([row[1:] for row in table], np.float64).reshape(-1, 2).T
    best = np.full(len(table), -1)
    margins = np.full(len(table), -np.inf)
    points = np.zeros((len(table), 2))
    bands: set[str] = set()
    for number, field in enumerate(fields):
        try:
            with decoding(field):
                raster = open_field(field)
                bands.add(",".join(raster.bands))
                for row, x, y, margin in _on_field(raster, ra, dec):
                    if margin > margins[row] and len(fields) > 1 and not _has_data(raster, x, y):
                        margin = -1
                    if margin > margins[row]:
                        best[row], margins[row], points[row] = number, margin, (x, y)
        except BadImageError as error:
            yield error
    if len(bands) > 1:
        log.warning(
            f"The fields are in different bands ({'; '.join(sorted(bands))}), and each galaxy is cut from "
            "only one of them. To join them, give `bands=`."
        )
    # Field by field and from the top down, so that a reader opens each field once.
    for row in np.lexsort((points[:, 1], best)).tolist():
        id = str(table[row][0])
        if best[row] >= 0:
            x, y = points[row].round(3).tolist()
            yield _box(fields[best[row]], id, x, y, size)
        else:
            where = f"RA {ra[row]:.5f}, Dec {dec[row]:+.5f}"
            yield BadImageError(id, f"{where} is on none of the fields; check the position or add its field")


def _on_field(raster: Raster, ra: np.ndarray, dec: np.ndarray) -> Iterator[tuple[int, float, float, float]]:
    """The index, x, y and distance from the edge of each position that falls on the field."""
    if not raster.sky:
        raise UnusableError("it has no sky coordinates (WCS) to place a catalogue on; use `cut='detect'`")
    rows, columns = raster.shape
    near = np.isfinite(ra) & (np.abs(dec) <= 90)
    centre = raster.sky.position(columns / 2, rows / 2)
    corners = [raster.sky.position(x, y) for x in (-1, columns) for y in (-1, rows)]
    if centre and all(corners):
        axis = direction(*centre)
        reach = min(axis @ direction(*corner) for corner in corners if corner)
        near &= axis @ direction(ra, dec) >= reach - 1e-12
    indices = np.flatnonzero(near)
    if not indices.size:
        return iter(())
    x, y = raster.sky.pixels(ra[indices], dec[indices])
    margin = np.minimum.reduce([x, y, columns - 1 - x, rows - 1 - y]) + 0.5
    return zip(*(values[margin > 0].tolist() for values in (indices, x, y, margin)), strict=True)


def _has_data(raster: Raster, x: float, y: float) -> bool:
    return bool(np.nan_to_num(raster.box(x, y, COVERAGE_BOX)).any(axis=(0, 1)).all())


def _box(field: Source, id: str, x: float, y: float, size: int | None) -> Source:
    return replace(field, id=id, part={**field.part, "box": {"x": x, "y": y, "size": size}})
