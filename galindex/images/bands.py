"""The names of bands: their order by wavelength, and when two mean the same."""

import os
import re
from collections.abc import Sequence
from functools import cache

from galindex.images import surveys
from galindex.images.cutout import COLOUR_BANDS, GREY_BANDS
from galindex.images.refusal import UnusableError

_WORD = re.compile(r"[A-Za-z0-9]+")


def wavelength(band: str) -> int | None:
    """In nanometres, roughly, by the first word that names a filter."""
    for word in _words(band):
        if match := surveys.SPACE_FILTER.fullmatch(word):
            number = int(match[1])
            is_optical = number in surveys.OPTICAL_NUMBERS and word not in surveys.INFRARED_FILTERS
            return number if is_optical else 10 * number
        if word in surveys.NANOMETRES:
            return surveys.NANOMETRES[word]
    return None


def bluest_first(bands: Sequence[str]) -> list[int]:
    """The positions of the bands by wavelength; their own order if any is unknown."""
    wavelengths = [wavelength(band) or 0 for band in bands]
    positions = list(range(len(bands)))
    return sorted(positions, key=wavelengths.__getitem__) if all(wavelengths) else positions


def filter_name(text: str) -> str | None:
    """The band in a header's description of a filter: "r DECam SDSS c0002" and "HSC-R2" are both r."""
    words = _WORD.findall(text)
    for word in filter(wavelength, words):
        word = surveys.SAME_FILTERS.get(word.lower(), word)
        return word.lower() if len(words) > 1 and word in "UGRIZY" else word
    return None if not words or words[0].upper().startswith(("CLEAR", "NONE", "OPEN")) else text.split()[0]


def find_band(wanted: str, found: Sequence[str]) -> str | None:
    """Which description means the band: as written, or in any case, or as one says "g" for "DECAM_g"."""
    ours, name = set(_words(wanted)), (filter_name(wanted) or wanted).lower()
    for means in (
        lambda text: text == wanted,
        lambda text: set(_words(text)) == ours,
        lambda text: (
            set(_words(text)) > ours and (not wavelength(wanted) or str(filter_name(text)).lower() == name)
        ),
        lambda text: _words(text) == [name],
        lambda text: text.lower() in surveys.SHORT_NAMES.get(name, ()),
    ):
        if len(matches := [*dict.fromkeys(filter(means, found))]) > 1:
            raise UnusableError(f"band {wanted} could be {matches[0]} or {matches[1]}; name one in full")
        if matches:
            return matches[0]
    return None


def spans_in(name: str, band: str) -> list[tuple[int, int]]:
    """Where a band stands in a file's name, the likeliest first: as written, set apart, and near the end."""
    return [
        match.span()
        for match in sorted(
            _pattern(band).finditer(name),
            key=lambda match: (match[0] != band, _is_joined(name, *match.span()), -match.start()),
        )
    ]


def names_band(path: str, band: str) -> bool:
    """Whether a file's name has the band as a word of its own, or its folder is named after the band."""
    folder, name = os.path.split(path)
    return os.path.basename(folder).lower() == band.lower() or any(
        not _is_joined(name, *span) for span in spans_in(name, band)
    )


def missing_bands(wanted: Sequence[str], found: Sequence[str], where: str) -> UnusableError:
    missing = ", ".join(band for band in wanted if not find_band(band, found))
    has = f"only {', '.join(dict.fromkeys(found))}" if found else "none"
    sought = ", and no file beside it adds that band by its name, folder or FILTER card" * (len(wanted) > 1)
    return UnusableError(f"it has no band {missing}: {where} {has}{sought}; add it, or change `bands=`")


def spellings(band: str) -> list[str]:
    """How a file's name may write it."""
    others = (name for name in surveys.SHORT_NAMES.get(band.lower(), ()) if len(name) > 1 or wavelength(name))
    return [band, band.upper(), band.lower(), *others]


def are_rivals(band: str, other: str) -> bool:
    """Whether both are filters of one system, so that neither can be a user's word for the other."""
    known = all(wavelength(name) and name.lower() not in COLOUR_BANDS for name in (band, other))
    return known and len({bool(surveys.SPACE_FILTER.search(name.lower())) for name in (band, other)}) == 1


def name_planes(count: int, given: tuple[str, ...]) -> tuple[str, ...]:
    """Names for planes that their file does not name."""
    if len(given) == count:
        return given
    if count == 1:
        return GREY_BANDS
    if given:
        raise UnusableError(f"it has {count} unnamed planes but `bands=` names {len(given)}; name each plane")
    return tuple(f"band{number}" for number in range(1, count + 1))


def are_unnamed(bands: tuple[str, ...]) -> bool:
    return bands == name_planes(len(bands), ())


@cache
def _pattern(band: str) -> re.Pattern[str]:
    """No letter touches it, nor a digit one of its own digits."""
    before, after = (r"[^\W_]" if end.isdigit() else r"[^\W\d_]" for end in (band[0], band[-1]))
    words = "[-_. ]?".join(map(re.escape, re.split("[-_. ]", band)))
    return re.compile(f"(?<!{before})(?:{'|'.join([words, *spellings(band)[3:]])})(?!{after})", re.IGNORECASE)


def _is_joined(name: str, start: int, end: int) -> bool:
    return name[start - 1 : start].isalnum() or name[end : end + 1].isalnum()


def _words(text: str) -> list[str]:
    return [surveys.SAME_FILTERS.get(word, word) for word in _WORD.findall(text.lower())]
