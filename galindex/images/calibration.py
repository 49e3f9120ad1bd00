"""Bringing bands that come in different units to one."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from galindex.images.raster import Raster
from galindex.images.refusal import UnusableError

JANSKY_MAGNITUDE = 8.9  # AB
SAME_UNIT = 0.1  # magnitudes
_PHYSICAL = re.compile(r"jy|jansky|maggy|maggies|mgy", re.IGNORECASE)
_SPELLINGS = {
    "nanomagg(ies|y)|nmgy": "3.631 uJy", "magg(ies|y)": "3631 Jy", "nanojansky": "nJy",
    r"\b(jansky|jy)\b": "Jy", r"/ ?pix(el)?$": "",
}  # fmt: skip


def common_zero_points(
    bands: Sequence[Raster], names: Sequence[str], grid: Raster
) -> tuple[float, ...] | None:
    """For one-band images on the `grid`. None if they are in one unit, or nothing is known against that."""
    found = [band.zero_points[0] if band.zero_points else None for band in bands]
    if None in found:
        if len({band.unit.casefold() for band in bands} - {""}) < 2 and not any(found):
            return None
        found = [own or _by_unit(band.unit, grid) for own, band in zip(found, bands, strict=True)]
    if None not in found:
        return tuple(number or 0 for number in found)
    refuse_partial(found, names)
    lacking = bands[found.index(None)]
    if lacking.unit and any(_PHYSICAL.search(band.unit) and band.unit != lacking.unit for band in bands):
        units = ", ".join(f"{name} in {band.unit}" for name, band in zip(names, bands, strict=True))
        raise UnusableError(f"its bands are in different units ({units}); give each a MAGZP card")
    return None


def refuse_partial(zero_points: Sequence[float | None], bands: Sequence[str]) -> None:
    """Where some bands lack one, all are taken to share a unit, unless the others show that they do not."""
    known = {band: value for band, value in zip(bands, zero_points, strict=True) if value}
    if known and max(known.values()) - min(known.values()) > SAME_UNIT:
        listed = ", ".join(f"{band} {value:g}" for band, value in known.items())
        lacking = ", ".join(band for band in bands if band not in known)
        raise UnusableError(
            f"its bands have different zero points ({listed}), and {lacking} has none; "
            "give each a MAGZP card, or leave that band out of `bands=`"
        )


def zero_point_of(raster: Raster) -> float | None:
    """Of a `calibrated` image, from its header's card or its unit. A card of 0 is a placeholder."""
    return (raster.zero_points and raster.zero_points[0]) or _by_unit(raster.unit, raster)


def _by_unit(text: str, grid: Raster) -> float | None:
    if not _PHYSICAL.search(text):
        return None
    janskys, is_per_area = _in_janskys(text)
    if is_per_area:
        janskys = janskys * grid.sky.pixel_area if grid.sky else 0
    return JANSKY_MAGNITUDE - 2.5 * math.log10(janskys) if janskys > 0 else None


@lru_cache
def _in_janskys(text: str) -> tuple[float, bool]:
    """A unit's size, 0 if it is no flux density; and whether that is for a square degree."""
    from astropy import units

    for word, meaning in _SPELLINGS.items():
        text = re.sub(word, meaning, text, flags=re.IGNORECASE)
    unit = units.Unit(text, parse_strict="silent")
    if unit.is_equivalent("Jy/sr"):
        return unit.to("Jy/deg2"), True
    return unit.to("Jy") if unit.is_equivalent("Jy") else 0, False
