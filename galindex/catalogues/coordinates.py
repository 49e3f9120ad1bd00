"""Angles as tables and users write them, in degrees."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from galindex.catalogues.cells import TEXT, as_numbers, as_present_text, as_text, first_true, is_text, matches
from galindex.catalogues.formats import Column
from galindex.errors import GalindexError

_SEXAGESIMAL = (
    r"^(?P<sign>[-+−–]?)\s*(?P<whole>\d{1,3})(?P<mark>[:hd°\s])\s*(?P<minutes>\d\d?(?:\.\d*)?)"
    r"""(?:[:m'′\s]\s*(?P<seconds>\d\d?(?:\.\d*)?))?\s*[ms'′"″]?$"""
)
_MEANS_MISSING = r"(?i)^[-+−]?(9{2,}(\.9*0*)?|(1(\.0*)?|9\.9+)e\+?0*([3-9]|[1-9]\d))$"
_DEGREES_PER_UNIT = {
    **dict.fromkeys(("", "deg", "degree", "degrees", "d", "d:m:s", "dms"), 1),
    **dict.fromkeys(("h", "hr", "hour", "hours", "h:m:s", "hms"), 15),
    **dict.fromkeys(("rad", "radian", "radians"), 180 / np.pi),
}
_BLOCK_ROWS = 2**18


class Axis(NamedTuple):
    stems: tuple[str, ...]
    lowest: float
    highest: float
    sexagesimal_unit: float
    expected: str


RA = Axis(("ra", "alpha", "rightascension"), -180, 360, 15, "degrees up to 360, or hours as 12:30:49.4")
DEC = Axis(("dec", "de", "decl", "delta", "declination"), -90, 90, 1, "degrees within ±90, or as +12:23:28")
LONGITUDE = Axis((), -180, 360, 1, "degrees up to 360")


def to_degrees(column: Column, axis: Axis) -> np.ndarray:
    """NaN where the cell is empty, or holds a mark such as -9999. A negative right ascension is wrapped."""
    blocks = []
    for start in range(0, len(column.cells), _BLOCK_ROWS):
        cells = column.cells[start : start + _BLOCK_ROWS]
        if is_text(cells):  # no angle has thousands, so a comma is the decimal mark
            cells = pc.replace_substring(as_present_text(cells), ",", ".")
        degrees = _parse(cells, column, axis)
        is_outside = ~((degrees >= axis.lowest) & (degrees <= axis.highest))
        rows = np.flatnonzero(is_outside & ~cells.is_null(nan_is_null=True).to_numpy(zero_copy_only=False))
        if (wrong := first_true(pc.invert(matches(as_text(cells.take(rows)), _MEANS_MISSING)))) is not None:
            row = int(rows[wrong])
            raise GalindexError(
                f"row {start + row + 1} has {cells[row].as_py()!r} in column {column.name!r}, "
                f"which is not a coordinate. Write {axis.expected}, or leave the cell empty."
            )
        degrees[is_outside] = np.nan
        blocks.append(degrees if axis is DEC else degrees % 360)
    return np.concatenate(blocks)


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
    return np.where(among(sign, "-", "−", "–"), -size, size) * unit


def _degrees_per_unit(column: Column) -> float:
    if (known := _DEGREES_PER_UNIT.get(column.unit.lower().strip('"'))) is not None:
        return known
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
        typed = re.sub(r"^([-+]?)\s*([\d.]+)\s*[°d]?$", r"\1\2", re.sub("[−–]", "-", text.strip()))
        cells = pa.array([typed], TEXT)
        [degrees] = _parse(cells, Column(name, cells), axis)
        if not axis.lowest <= degrees <= axis.highest:
            raise GalindexError(f"{name} is {text!r}, which is not a coordinate. Write {axis.expected}.")
        position.append(float(degrees))
    return position[0] % 360, position[1]
