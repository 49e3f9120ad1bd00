"""Which columns of a table hold the galaxies' places on the sky, and those places in ICRS degrees."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from galindex.catalogues import frames
from galindex.catalogues.cells import TEXT, as_present_text, as_text
from galindex.catalogues.coordinates import DEC, LONGITUDE, RA, to_degrees
from galindex.catalogues.formats import Column
from galindex.errors import GalindexError
from galindex.images.sky import separation
from galindex.parallel.host import quietly
from galindex.progress import log

_QUALIFIERS = ("", "deg", "degrees", "j2000", "j2000deg", "2000", "icrs", "hms", "dms")
_RA_WORD = re.compile(r"(?<![A-Za-z])(?i:ra(?!di|nk|tio|w)|alpha)|(?<=[a-z])(?:RA|Ra)|(?i:ra)$|^al(?=\d{4})")
_NOT_A_POSITION = re.compile(
    r"err|unc|sig|var|std|rms|cov|corr|^e_|^d_?ra|pm|dot|rate|off|diff|delta|min|max|size|pix|plate|tile|"
    r"field|brick|point|tel|bore|cluster|group|bcg|scan"
)
_UNIT_IN_NAME = re.compile(
    r"(?i)[\W_]*(?:(?<=ra)|(?<=dec)|(?<=[\W_]))(h|hr|hours?|rad|radians?|deg|degrees)\W*$"
)
_GALACTIC = {
    "glon": "glat",
    "gall": "galb",
    "gallon": "gallat",
    "galacticl": "galacticb",
    "lii": "bii",
    "l": "b",
}
_OTHER_SKY_COORDS = {"l": "b", "lon": "lat", "sgl": "sgb"}
SAME_DEGREES = 10 / 3600


class Positions(NamedTuple):
    """`replaced` are the columns that need not be kept beside these."""

    ra: pa.Array
    dec: pa.Array
    replaced: tuple[Column, ...] = ()


def find_positions(
    columns: Sequence[Column], named: tuple[Column, Column] | None, table: str
) -> Positions | None:
    """Columns that are named, or plainly called ra and dec, must be right. Others are only tried."""
    by_name = {_plain(column.name.rpartition(".")[2] or column.name): column for column in reversed(columns)}
    by_name |= {
        _plain(column.name): column for column in reversed(columns) if ". " in column.name
    }  # R.A. (J2000)
    usual = [
        next(filter(None, (by_name.get(stem + end) for end in _QUALIFIERS for stem in stems)), None)
        for stems in (RA.stems, DEC.stems)
    ]
    if named:
        return Positions(*_in_icrs(*named), named if [*named] == usual else ())
    if usual[0] and usual[1]:
        return Positions(*_in_icrs(usual[0], usual[1]), (usual[0], usual[1]))
    for search in (_in_pieces, _named_alike, _in_other_frames):
        found = []
        for ra, dec in search(columns):
            with suppress(GalindexError):
                if (position := _in_icrs(ra, dec))[0].is_valid().true_count:
                    found.append((ra.name, position))
        if rival := next((name for name, position in found[1:] if _differ(found[0][1], position)), None):
            log.warning(
                f"{table}: {found[0][0]!r} and {rival!r} give different positions, so neither is used. "
                "Choose with `ra_column=` and `dec_column=`."
            )
            return None
        if found:
            return Positions(*min((position for _, position in found), key=lambda pair: pair[0].null_count))
    return None


def _plain(name: str) -> str:
    """Alone, alpha and delta are more often a slope and a difference."""
    plain = re.sub(r"[\W_]", "", name.casefold())
    return "" if plain in ("alpha", "delta") else plain


def _in_pieces(columns: Sequence[Column]) -> Iterator[tuple[Column, Column]]:
    """The journals' RAh, RAm, RAs, DE-, DEd, DEm and DEs."""
    by_name = {column.name.casefold(): column.cells for column in columns}

    def joined(*names: str) -> pa.Array:
        pieces = [as_present_text(by_name[name]) for name in names if name in by_name]
        pieces[1:] = [piece.fill_null("0") for piece in pieces[1:]]
        return pc.binary_join_element_wise(*pieces, pa.scalar(":", TEXT))

    if by_name.keys() >= {"rah", "ram", "ded", "dem", "de-"}:
        sign = as_text(by_name["de-"]).fill_null("")
        dec = pc.binary_join_element_wise(sign, joined("ded", "dem", "des"), pa.scalar("", TEXT))
        frame = next(column.frame for column in columns if column.name.casefold() == "rah")
        yield Column("RAh", joined("rah", "ram", "ras"), frame=frame), Column("DEd", dec)


def _named_alike(columns: Sequence[Column]) -> Iterator[tuple[Column, Column]]:
    """Two columns whose names differ only in saying ra or dec, as raMean and decMean do."""
    by_name = {_plain(_UNIT_IN_NAME.sub("", column.name)): column for column in columns}
    for column in columns:
        name = _UNIT_IN_NAME.sub("", column.name)
        for word in () if _NOT_A_POSITION.search(name.casefold()) else _RA_WORD.finditer(name):
            is_greek = word[0].casefold() == "alpha"
            if is_greek and not re.search(r"(?i)[jb]\d{4}|sky", name):
                continue
            for stem in ("delta",) if is_greek else ("dec", "de", "decl"):
                if partner := by_name.get(_plain(name[: word.start()] + stem + name[word.end() :])):
                    yield column, partner


def _in_other_frames(columns: Sequence[Column]) -> Iterator[tuple[Column, Column]]:
    by_name = {column.name: column for column in columns}
    for name, column in by_name.items():
        owner, _, axis = name.rpartition(".")
        if column.frame and (partner := by_name.get(f"{owner}.{_OTHER_SKY_COORDS.get(axis)}")):
            yield column, partner
        elif name == "X_WORLD" and "Y_WORLD" in by_name:  # SExtractor's, in its image's frame
            yield column, by_name["Y_WORLD"]
        elif (latitude := _GALACTIC.get(_galactic_key(name))) is not None:
            yield from ((column, other) for other in columns if _galactic_key(other.name) == latitude)


def _galactic_key(name: str) -> str:
    return name if len(name) == 1 else _plain(_UNIT_IN_NAME.sub("", name))  # L and B are magnitudes


def _in_icrs(ra: Column, dec: Column) -> tuple[pa.Array, pa.Array]:
    frame = dict(ra.frame or {})
    if not frame.pop("is_own", False):  # a column's name says more than a card for the whole table
        is_galactic = _galactic_key(ra.name).casefold() in _GALACTIC
        frame = {"frame": "galactic"} if is_galactic else frames.in_name(ra.name) or frame
    is_equatorial = frame.get("frame", "icrs").startswith(("icrs", "fk"))
    lon, lat = (
        to_degrees(_with_unit(ra), RA if is_equatorial else LONGITUDE),
        to_degrees(_with_unit(dec), DEC),
    )
    missing = np.isnan(lon) | np.isnan(lat)
    if frame.get("frame", "icrs") != "icrs":
        from astropy.coordinates import SkyCoord

        try:
            with quietly():
                points = SkyCoord(lon, lat, unit="deg", **frame).icrs
        except (ValueError, TypeError) as error:
            raise GalindexError(
                f"column {ra.name!r} is in the frame {frame['frame']!r}. Convert it to ICRS."
            ) from error
        lon, lat = points.ra.deg, points.dec.deg
    return pa.array(lon, mask=missing), pa.array(lat, mask=missing)


def _with_unit(column: Column) -> Column:
    unit = _UNIT_IN_NAME.search(column.name)
    return replace(column, unit=unit[1]) if unit and not column.unit else column


def _differ(first: tuple[pa.Array, pa.Array], second: tuple[pa.Array, pa.Array]) -> bool:
    gaps = separation(*(values.to_numpy(zero_copy_only=False) for values in (*first, *second)))
    return bool(np.count_nonzero(gaps > SAME_DEGREES) > np.count_nonzero(gaps <= SAME_DEGREES))
