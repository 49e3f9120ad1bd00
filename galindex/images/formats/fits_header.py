"""What FITS headers say about bands and zero points, under the names that surveys use."""

import math
import re
from collections.abc import Iterator

from astropy.io import fits

from galindex.images.bands import filter_name, wavelength

FILTER_KEYS = ("FILTER", "BAND", "FILTER1", "FILTER2", "FILTNAM1", "FILTNAME", "FPA.FILTER")
ZERO_POINT_KEYS = (
    "MAGZERO",
    "MAGZP",
    "PHOTZP",
    "ZEROPT",
    "ZEROPNT",
    "ZP",
    "ZPT",
    "ZPAB",
    "ABMAGZP",
    "MAGZPT",
)
PLANE_KEYS = ("BAND{}", "FILTER{}", "FILT{}")


class Cards:
    """The cards of an extension, then of its primary header. Cards that cannot be parsed are passed over."""

    def __init__(self, *headers: fits.Header) -> None:
        self._headers = headers

    def _values(self, keys: tuple[str, ...]) -> Iterator[object]:
        for header in self._headers:
            for key in keys:
                try:
                    if key in header:
                        yield header[key]
                except fits.VerifyError:
                    continue

    def texts(self, *keys: str) -> Iterator[str]:
        return (value.strip() for value in self._values(keys) if isinstance(value, str) and value.strip())

    def text(self, *keys: str) -> str | None:
        return next(self.texts(*keys), None)

    def number(self, *keys: str) -> float | None:
        numbers = (value for value in self._values(keys) if isinstance(value, int | float))
        return next((number for number in numbers if not isinstance(number, bool)), None)


def band_names(cards: Cards, planes: int) -> tuple[str, ...] | None:
    if planes == 1:
        name = next(filter(None, map(filter_name, cards.texts(*FILTER_KEYS, "BANDS", "BAND0"))), None)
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
    for suffixes in (
        [f"_{band}" for band in bands],
        bands,
        range(len(bands)),
        range(1, len(bands) + 1),
    ):
        found = [cards.number(*(f"{key}{suffix}" for key in ZERO_POINT_KEYS)) for suffix in suffixes]
        if None not in found:
            return tuple(number or 0 for number in found)
    return None


def _single_zero_point(cards: Cards) -> float | None:
    if (zero_point := cards.number(*ZERO_POINT_KEYS)) is not None:
        return zero_point
    if (flux := cards.number("FLUXMAG0") or 0) > 0:
        return 2.5 * math.log10(flux)
    density, pivot = cards.number("PHOTFLAM") or 0, cards.number("PHOTPLAM") or 0
    if density > 0 and pivot > 0:  # Hubble's calibration, as an AB magnitude.
        return -2.5 * math.log10(density) - 5 * math.log10(pivot) - 2.408
    return None
