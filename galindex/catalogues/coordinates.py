"""Find a catalogue's sky positions and turn them into degrees."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from galindex.catalogues.cells import TEXT, as_numbers, as_present_text, first_true, is_text
from galindex.catalogues.formats import Column
from galindex.errors import GalindexError

_QUALIFIERS = ("", "deg", "degrees", "j2000", "j2000deg", "2000", "icrs", "hms", "dms")
_SEXAGESIMAL = (
    r"^(?P<sign>[-+−]?)\s*(?P<whole>\d{1,3})(?P<mark>[:hd°\s])\s*(?P<minutes>\d\d?(?:\.\d*)?)"
    r"""(?:[:m'′\s]\s*(?P<seconds>\d\d?(?:\.\d*)?))?\s*[ms'′"″]?$"""
)
_DEGREES_PER_UNIT = {"": 1, "deg": 1, "degree": 1, "degrees": 1, "h": 15, "hour": 15, "hours": 15}
_BLOCK_ROWS = 2**18


class Axis(NamedTuple):
    stems: tuple[str, ...]
    lowest: float
    highest: float
    sexagesimal_unit: float
    expected: str


RA = Axis(("ra", "alpha", "rightascension"), -180, 360, 15, "degrees up to 360, or hours as 12:30:49.4")
DEC = Axis(("dec", "de", "decl", "delta", "declination"), -90, 90, 1, "degrees within ±90, or as +12:23:28")


def find_axis(columns: Sequence[Column], axis: Axis) -> Column | None:
    # astropy writes a SkyCoord as the columns "name.ra" and "name.dec".
    by_name = {
        re.sub(r"[\W_]", "", column.name.casefold().rpartition(".")[2] or column.name.casefold()): column
        for column in reversed(columns)
    }
    names = [stem + qualifier for qualifier in _QUALIFIERS for stem in axis.stems]
    # Alone, these two are more often a slope and a difference.
    return next((by_name[name] for name in names if name in by_name and name not in ("alpha", "delta")), None)


def to_degrees(column: Column, axis: Axis) -> pa.Array:
    """float64 degrees, null where the cell is empty. A negative right ascension is wrapped."""
    blocks = []
    for start in range(0, len(column.cells), _BLOCK_ROWS):
        cells = column.cells[start : start + _BLOCK_ROWS]
        cells = as_present_text(cells) if is_text(cells) else cells
        degrees = _parse(cells, column, axis)
        valid = pa.array((degrees >= axis.lowest) & (degrees <= axis.highest))
        row = first_true(pc.invert(pc.or_(valid, cells.is_null(nan_is_null=True))))
        if row is not None:
            raise GalindexError(
                f"row {start + row + 1} has {cells[row].as_py()!r} in column {column.name!r}, which is not a "
                f"coordinate. Write {axis.expected}, or leave the cell empty."
            )
        blocks.append(degrees % 360 if axis is RA else degrees)
    degrees = np.concatenate(blocks)
    return pa.array(degrees, mask=np.isnan(degrees))


def _floats(cells: pa.Array) -> np.ndarray:
    return as_numbers(cells).to_numpy(zero_copy_only=False, writable=True)


def _parse(cells: pa.Array, column: Column, axis: Axis) -> np.ndarray:
    degrees = _floats(cells)
    unparsed = np.isnan(degrees)
    if not unparsed.all():
        degrees *= _degrees_per_unit(column)
    if is_text(cells) and unparsed.any():
        degrees[unparsed] = _parse_sexagesimal(cells.filter(unparsed), axis)
    return degrees


def _parse_sexagesimal(text: pa.Array, axis: Axis) -> np.ndarray:
    sign, whole, mark, minutes, seconds = pc.extract_regex(text, _SEXAGESIMAL).flatten()

    def among(cells: pa.Array, *values: str) -> np.ndarray:
        return pc.is_in(cells, pa.array(values)).to_numpy(zero_copy_only=False)

    minutes, seconds = _floats(minutes), _floats(pc.utf8_lpad(seconds, 1, "0"))
    size = np.where((minutes < 60) & (seconds <= 60), _floats(whole) + minutes / 60 + seconds / 3600, np.nan)
    unit = np.select([among(mark, "d", "°"), among(mark, "h")], [1, 15], axis.sexagesimal_unit)
    return np.where(among(sign, "-", "−"), -size, size) * unit


def _degrees_per_unit(column: Column) -> float:
    if column.unit.lower() in _DEGREES_PER_UNIT:
        return _DEGREES_PER_UNIT[column.unit.lower()]
    from astropy import units

    try:
        return units.Unit(column.unit).to(units.deg)
    except ValueError as error:
        raise GalindexError(
            f"column {column.name!r} has the unit {column.unit!r}, which is not an angle. Set it to 'deg'."
        ) from error


def parse_position(ra: str, dec: str) -> tuple[float, float]:
    """One position as a user types it, in degrees."""
    position = []
    for name, text, axis in (("ra", ra, RA), ("dec", dec, DEC)):
        cells = pa.array([text.strip()], TEXT)
        [degrees] = _parse(cells, Column(name, cells), axis)
        if not axis.lowest <= degrees <= axis.highest:
            raise GalindexError(f"{name} is {text!r}, which is not a coordinate. Write {axis.expected}.")
        position.append(float(degrees))
    return position[0] % 360, position[1]
