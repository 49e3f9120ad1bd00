"""What FITS headers say about bands and zero points, under the names that surveys use."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from galindex.images import surveys
from galindex.images.bands import filter_name, wavelength
from galindex.images.calibration import refuse_partial
from galindex.images.surveys import PLANE_KEYS, RATE_KEY, ZERO_POINT_KEYS

PLACEHOLDER = 90
COUNTS = re.compile(r"(electron|count|adu|dn)s?|e-", re.IGNORECASE)  # as against counts a second


class Cards:
    """The cards of an extension, then of its primary header. Cards that cannot be parsed are passed over."""

    def __init__(self, *headers: Mapping[str, object]) -> None:
        self._headers = headers

    def _values(self, keys: tuple[str, ...]) -> Iterator[object]:
        for header in self._headers:
            for key in map(str.upper, keys):
                if key in header:
                    with suppress(Exception):  # astropy's VerifyError, which is slow to import
                        yield header[key]

    def texts(self, *keys: str) -> Iterator[str]:
        return (value.strip() for value in self._values(keys) if isinstance(value, str) and value.strip())

    def text(self, *keys: str) -> str | None:
        return next(self.texts(*keys), None)

    def number(self, *keys: str) -> float | None:
        for value in self._values(keys):
            if isinstance(value, int | float) and not isinstance(value, bool):
                return value
        return None

    def has_any(self, *beginnings: str) -> bool:
        return any(key.startswith(beginnings) for header in self._headers for key in header)


def survey_of(cards: Cards) -> surveys.Survey:
    for survey in surveys.SURVEYS.values():
        if any(
            (cards.text(key) or "").upper().startswith(start.upper()) for key, start in survey.cards.items()
        ):
            return survey
    return surveys.UNKNOWN_SURVEY


def filter_text(cards: Cards) -> str | None:
    """How the header of a one-band image describes its filter."""
    pupils = [pupil for pupil in cards.texts(surveys.PUPIL_KEY) if wavelength(pupil)]
    return next(filter(filter_name, [*pupils, *cards.texts(*surveys.FILTER_KEYS, "BANDS", "BAND0")]), None)


def is_surface_brightness(cards: Cards) -> bool:
    unit = cards.text("BUNIT")
    return bool(re.search(r"sr\b|arcsec|beam|^K$", unit)) if unit else survey_of(cards).is_surface_brightness


def band_names(cards: Cards, planes: int) -> tuple[str, ...] | None:
    if planes == 1:
        name = filter_name(filter_text(cards) or "")
        return (name,) if name else None
    numbered = (
        [cards.text(key.format(first + plane)) or "" for plane in range(planes)]
        for key in PLANE_KEYS
        for first in (0, 1)
    )
    listed = (_split(text) for text in cards.texts("BANDS", "FILTERS", "BAND", "FILTER"))
    for candidates in (numbered, listed):
        for texts in candidates:
            names = tuple(filter(None, map(filter_name, texts)))
            if len(set(names)) == len(texts) == planes:
                return names
    return None


def _split(text: str) -> list[str]:
    """Both "g,r,z" and "grz" are three bands."""
    return list(text) if all(map(wavelength, text)) else re.split(r"[,;\s]+", text)


def zero_points(cards: Cards, bands: tuple[str, ...]) -> tuple[float, ...] | None:
    if len(bands) == 1:
        zero_point = _single_zero_point(cards)
        return None if zero_point is None else (zero_point,)
    if not cards.has_any(*ZERO_POINT_KEYS):
        return None
    partial = []
    for suffixes in (
        [f"_{band}" for band in bands],
        bands,
        range(len(bands)),
        range(1, len(bands) + 1),
    ):
        found = [_zero_point(cards, *(f"{key}{suffix}" for key in ZERO_POINT_KEYS)) for suffix in suffixes]
        if None not in found:
            return tuple(number or 0 for number in found)
        partial.append(found)
    for found in partial:
        refuse_partial(found, bands)
    shared = _single_zero_point(cards)
    return None if shared is None else (shared,) * len(bands)


def _zero_point(cards: Cards, *keys: str) -> float | None:
    """Pipelines write numbers such as 99 and -999 where they have none."""
    found = (cards.number(key) for key in keys)
    return next((number for number in found if number is not None and abs(number) < PLACEHOLDER), None)


def _single_zero_point(cards: Cards) -> float | None:
    if (zero_point := _zero_point(cards, *(key for key in ZERO_POINT_KEYS if key != RATE_KEY))) is not None:
        return zero_point
    seconds, unit = cards.number("EXPTIME") or 0, cards.text("BUNIT") or ""
    exposure = 2.5 * math.log10(seconds) if seconds > 0 else 0
    if (rate := _zero_point(cards, RATE_KEY)) is not None:
        return rate + exposure * (not unit or bool(COUNTS.fullmatch(unit)))
    if (rate := cards.number("FPA.ZP") or survey_of(cards).rate_zero_point) and seconds > 0:
        return rate + exposure
    if (flux := cards.number("FLUXMAG0") or 0) > 0:
        return 2.5 * math.log10(flux)
    density, pivot = cards.number("PHOTFLAM") or 0, cards.number("PHOTPLAM") or 0
    if density > 0 and pivot > 0:  # Hubble's calibration of one count a second, as an AB magnitude
        return (
            -2.5 * math.log10(density)
            - 5 * math.log10(pivot)
            - 2.408
            + exposure * bool(COUNTS.fullmatch(unit))
        )
    return None
