"""The names of bands, and their order by wavelength."""

import re
from collections.abc import Sequence

from galindex.images.cutout import GREY_BANDS
from galindex.images.refusal import UnusableError

# Only the order matters, so one rough value serves every survey's version of a filter.
NANOMETRES = {
    "fuv": 153, "nuv": 230, "u": 355, "b": 440, "blue": 440, "g": 475, "green": 530, "v": 550, "r": 620,
    "red": 620, "vis": 720, "i": 760, "z": 900, "y": 1000, "j": 1250, "h": 1650, "ks": 2150, "k": 2200,
    "w1": 3400, "w2": 4600, "w3": 12000, "w4": 22000,
}  # fmt: skip
SPACE_TELESCOPE_FILTER = re.compile(r"f(\d{3,4})(?:w2?|m|n|lp|x)")
# Infrared filters are numbered in tens of nanometres. These overlap the numbers of Hubble's optical ones.
WEBB_FILTERS = {
    "f250m", "f277w", "f300m", "f322w2", "f335m", "f356w", "f360m", "f410m", "f430m", "f444w", "f460m",
    "f480m", "f560w", "f770w",
}  # fmt: skip


def wavelength(band: str) -> int | None:
    name = band.lower()
    if match := SPACE_TELESCOPE_FILTER.fullmatch(name):
        number = int(match[1])
        return number if 215 < number < 1000 and name not in WEBB_FILTERS else 10 * number
    return NANOMETRES.get(name)


def bluest_first(bands: Sequence[str]) -> list[int]:
    """The positions of the bands by wavelength; their own order if any is unknown."""
    wavelengths = [wavelength(band) or 0 for band in bands]
    positions = list(range(len(bands)))
    return sorted(positions, key=wavelengths.__getitem__) if all(wavelengths) else positions


def filter_name(text: str) -> str | None:
    """The band in a header's description of a filter: "r DECam SDSS c0002" and "HSC-R" are both r."""
    words = re.findall(r"[A-Za-z0-9]+", text)
    for word in words:
        if wavelength(word):
            return word.lower() if len(words) > 1 and word in "UGRIZY" else word
    return None if not words or words[0].upper().startswith(("CLEAR", "NONE", "OPEN")) else text.split()[0]


def name_planes(count: int, given: tuple[str, ...]) -> tuple[str, ...]:
    """Names for planes that their file does not name."""
    if len(given) == count:
        return given
    if count == 1:
        return GREY_BANDS
    if given:
        raise UnusableError(f"it has {count} planes but `bands=` names {len(given)}; name each plane")
    return tuple(f"band{number}" for number in range(1, count + 1))
