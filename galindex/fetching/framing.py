"""How much sky to ask for, and in how many pixels."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from galindex.errors import GalindexError, whole_number
from galindex.fetching.services import ANGLE_FIELDS, PIXEL_FIELDS, Box, Service
from galindex.progress import counted, log

if TYPE_CHECKING:
    from galindex.catalogues.catalogue import Catalogue

DEFAULT_FOV, DEFAULT_FACTOR = 60.0, 2.0
FOV_RANGE = (1.0, 18_000.0)  # arcseconds
USUAL_SIDES = (64, 512)
ARCSECONDS = {"arcsec": 1, "arcmin": 60, "deg": 3600}
LEAST_USUAL_FOV = 8.0  # fields that are mostly smaller come from sizes in a larger unit


@dataclass(frozen=True)
class Framing:
    """The user's options, checked against what the service can do. None is an option that was not given."""

    service: Service
    fits: bool = False
    fov: float | None = None
    pixels: int | None = None
    size_column: str | None = None
    size_unit: str | None = None
    size_factor: float | None = None

    def __post_init__(self) -> None:
        service, (fewest, most) = self.service, self.service.sides
        if self.fits and not service.flux:
            raise GalindexError(
                "`fits=True` is for a survey that offers FITS. For SDSS choose `survey='legacy:sdss'`; "
                "with `url=`, the address says which format it is"
            )
        for name, fields in (("fov", ANGLE_FIELDS), ("size_column", ANGLE_FIELDS), ("pixels", PIXEL_FIELDS)):
            if getattr(self, name) is not None and not fields & service.fields:
                listed = " or ".join(f"{{{field}}}" for field in sorted(fields))
                raise GalindexError(f"`{name}=` needs a field for it in `url=`: {listed}")
        for name in ("size_unit", "size_factor"):
            if getattr(self, name) is not None and self.size_column is None:
                raise GalindexError(f"`{name}=` needs `size_column=`")
        if self.size_unit not in (None, *ARCSECONDS):
            raise GalindexError(f"size_unit is {self.size_unit!r}; choose from {', '.join(ARCSECONDS)}")
        _check_range("fov", self.fov, *FOV_RANGE, " arcseconds")
        _check_range("size_factor", self.size_factor, 0.01, 1000)
        _check_range(
            "pixels",
            self.pixels if self.pixels is None else whole_number(self.pixels, "pixels"),
            fewest,
            most,
            " for this service",
        )
        if self.size_column is None and (fault := self.fault_of(self.box(0, 0))):
            raise GalindexError(f"the service cannot give that cutout: {fault}; change `fov=` or `pixels=`")

    def box(self, ra: float, dec: float, fov: float = math.nan) -> Box:
        """In the survey's own pixels, unless those would be too few or too many."""
        fov, native = (self.fov or DEFAULT_FOV) if math.isnan(fov) else fov, self.service.scale
        pixels = self.pixels or int(np.clip(round(fov / native), *USUAL_SIDES))
        is_native = self.service.credit and not self.pixels and pixels == round(fov / native)
        return Box(ra, dec, pixels, native if is_native else fov / pixels)

    def fault_of(self, box: Box) -> str | None:
        """Why the service cannot be asked for it."""
        for name, value, (low, high) in (
            ("field", round(box.pixels * box.scale, 3), FOV_RANGE),
            ("pixel", box.scale, self.service.scales),
        ):
            if not low <= value <= high:
                return f"its size gives a {name} of {value:g} arcseconds, outside {low:g} to {high:g}"
        if field := self.service.size_rounded_away(box):
            return f"`url=` rounds {field} to 0 at this size, and needs more decimals"
        return None

    def fields_of_view(self, catalogue: "Catalogue") -> np.ndarray:
        """In arcseconds for each row, and NaN where the table gives none."""
        if self.size_column is None:
            return np.full(len(catalogue), np.nan)
        sizes, stated = catalogue.numbers(self.size_column, "`size_column=`")
        column = f"{catalogue.name}: column {self.size_column!r}"
        if not (sizes > 0).any():
            raise GalindexError(f"{column} holds no sizes above 0; choose another `size_column=`")
        unit = self.size_unit or _unit_in(stated or self.size_column)
        factor = self.size_factor or DEFAULT_FACTOR
        fields = np.where(sizes > 0, sizes * factor * ARCSECONDS[unit or "arcsec"], np.nan)
        if re.search(r"(?<![a-z])log", f"{self.size_column} {stated}".lower()):
            raise GalindexError(f"{column} seems to hold logarithms; add a column of the sizes themselves")
        stated = stated or "pixels" * bool(re.search(r"(?<![a-z])(pix|px|image)", self.size_column.lower()))
        if not unit and (stated or np.nanmedian(fields) < LEAST_USUAL_FOV):
            doubt = (
                f"is in {stated!r}"
                if stated
                else f"would give fields of only {np.nanmedian(fields):.2g} arcseconds"
            )
            raise GalindexError(
                f"{column} {doubt}; give `size_unit=` (arcsec, arcmin or deg), and perhaps `size_factor=`"
            )
        log.info(
            f"Sizes are in {unit or 'arcsec'}; the median field is {np.nanmedian(fields):.0f} arcseconds."
        )
        if lacking := int(np.isnan(fields).sum()):
            log.warning(
                f"{counted(lacking, 'row has', 'rows have')} no size, "
                f"so the field is {self.fov or DEFAULT_FOV:g} arcseconds."
            )
        return fields


def _unit_in(text: str) -> str | None:
    """A whole unit, or a word of a name such as `maj_arcmin`. `0.1 arcmin` and `log(arcmin)` are neither."""
    found = re.fullmatch(
        r"(?:(?!log)[a-z][^(\[]*?[_ (\[]*)?(arcsec|arcmin|(?<![a-z])deg)(?:ond|ute|ree)?s?[)\]]?",
        text.strip().lower(),
    )
    return found[1] if found else None


def _check_range(name: str, value: Any, low: float, high: float, unit: str = "") -> None:
    if value is not None and not (isinstance(value, int | float | np.number) and low <= value <= high):
        raise GalindexError(f"{name} is {value!r}; it must be from {low:g} to {high:g}{unit}")
