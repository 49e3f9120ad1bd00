"""The options that say how files become cutouts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

from galindex.errors import GalindexError
from galindex.images.bands import are_unnamed
from galindex.images.refusal import MAX_BANDS, MAX_BOX_SIDE, MIN_SIDE

ALWAYS_A_FIELD = 1024  # pixels
MAX_PIXEL_SCALE = 3600  # arcseconds


@dataclass(frozen=True)
class Reading:
    """How to read images.

    Attributes:
        hdu: The number, or the name in capitals, of a FITS extension; or the name of a dataset.
        bands: The names of files, extensions or planes that hold one band each.
        cut: Where wide fields are cut, in boxes of `cutout_size` or else by each object's extent.
        field_side: With `cut`, an image with no side this long is a cutout already, and is taken whole.
        usual_bands: Those of all the index's images. Without `bands`, they are taken from a file that has
            more, and name planes that have no names.
        pixel_scale: Arcseconds for each pixel.
    """

    hdu: str | int | None = None
    bands: tuple[str, ...] = ()
    cut: Literal["catalogue", "detect"] | None = None
    cutout_size: int | None = None
    field_side: int = 0
    usual_bands: tuple[str, ...] = ()
    pixel_scale: float | None = None

    def overridden(self, options: Mapping[str, Any]) -> "Reading":
        """With the options that a user gave. Empty text, or "none" for `cut`, restores a default."""
        reading = self
        if (hdu := options.get("hdu")) is not None:
            reading = replace(reading, hdu=int(hdu) if str(hdu).isdecimal() else str(hdu).upper() or None)
        if (bands := options.get("bands")) is not None:
            reading = replace(reading, bands=_band_names(bands), usual_bands=())
        if (cut := options.get("cut")) is not None:
            if cut not in ("catalogue", "detect", "none"):
                raise GalindexError(f"cut is {cut!r}; choose catalogue, detect or none")
            reading = replace(reading, cut=None if cut == "none" else cut, field_side=0)
        if (size := options.get("cutout_size")) is not None:
            if not reading.cut:
                raise GalindexError(
                    "`cutout_size=` is for wide fields; add `cut='catalogue'` or `cut='detect'`"
                )
            if size and not MIN_SIDE <= size <= MAX_BOX_SIDE:
                raise GalindexError(f"`cutout_size={size}`: expected {MIN_SIDE} to {MAX_BOX_SIDE} pixels")
            reading = replace(reading, cutout_size=int(size) or None)
        if (scale := options.get("pixel_scale")) is not None:
            if not (isinstance(scale, Real) and 0 <= float(scale) <= MAX_PIXEL_SCALE):
                raise GalindexError(
                    f"`pixel_scale=` is {scale!r}; give arcseconds for each pixel, such as 0.396"
                )
            reading = replace(reading, pixel_scale=float(scale) or None)
        return reading

    def for_fields_like(self, side: int) -> "Reading":
        """As an index remembers it, so that later cutouts are not cut again."""
        return replace(self, field_side=min(side // 2, ALWAYS_A_FIELD))

    def for_kinds(self, kinds: Mapping[str, int]) -> "Reading":
        """As an index of so many images of each kind, such as "flux g,r,z", remembers it."""
        found = [kind.removeprefix("flux ").split(",") for kind in sorted(kinds, key=kinds.__getitem__)]
        usual = tuple(found[-1]) if found and all(kind.startswith("flux ") for kind in kinds) else ()
        if self.usual_bands or not usual or are_unnamed(usual) or any({*bands} - {*usual} for bands in found):
            return self
        return replace(self, usual_bands=usual)


def _band_names(bands: str | Sequence[str]) -> tuple[str, ...]:
    text = bands if isinstance(bands, str) else ",".join(bands)
    names = tuple(name.strip() for name in text.split(",")) if text else ()
    if not all(names) or len(set(names)) < len(names) or len(names) > MAX_BANDS:
        raise GalindexError(
            f"`bands={text!r}`: expected up to {MAX_BANDS} different names between commas, such as g,r,z"
        )
    return names
