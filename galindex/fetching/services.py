"""The cutout services and their addresses. A new one is a few lines here."""

import re
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import numpy as np

from galindex.errors import GalindexError
from galindex.images.refusal import MAX_BOX_SIDE, MIN_SIDE

# A field's name, and then perhaps a number of decimals. Other braces, as of JSON, stay as they are.
FIELD = re.compile(r"\{(\w+)(?::([^{}]*))?\}")
ANGLE_FIELDS, PIXEL_FIELDS = {"fov", "fov_arcmin", "fov_deg", "scale"}, {"pixels", "scale"}
FIELDS = ("ra", "dec", "fov", "fov_arcmin", "fov_deg", "pixels", "scale")


class Box(NamedTuple):
    """A square on the sky: its centre in degrees, its side in pixels, and a pixel's side in arcseconds."""

    ra: float
    dec: float
    pixels: int
    scale: float

    def filling(self, field: re.Match[str]) -> str:
        """The number that takes the place of a `FIELD`."""
        fov = self.pixels * self.scale
        values = (self.ra, self.dec, fov, fov / 60, fov / 3600, self.pixels, self.scale)
        value = values[FIELDS.index(field[1])]
        return format(value, field[2]) if field[2] else np.format_float_positional(value, 8, trim="-")


class Service(NamedTuple):
    """
    Attributes:
        picture, flux: The addresses of a JPEG and of FITS, with `FIELDS` in braces.
        scale: The arcseconds of one of the survey's own pixels.
        sides, scales: The ranges of a side in pixels and of a pixel. It would change others in silence.
    """

    picture: str
    flux: str | None = None
    scale: float = 0.262
    credit: str = ""
    sides: tuple[int, int] = (MIN_SIDE, MAX_BOX_SIDE)
    scales: tuple[float, float] = (0, np.inf)

    @property
    def host(self) -> str:
        return urlsplit(self.picture).hostname or ""

    @property
    def fields(self) -> set[str]:
        return {name for name, _ in FIELD.findall(self.picture)}

    def address(self, box: Box, *, fits: bool = False) -> str:
        return FIELD.sub(box.filling, self.flux if fits and self.flux else self.picture)

    def size_rounded_away(self, box: Box) -> str | None:
        """A field whose few decimals would ask for a cutout of no size."""
        sizes = [field for field in FIELD.finditer(self.picture) if field[1] in ANGLE_FIELDS]
        return next((field[0] for field in sizes if not float(box.filling(field))), None)


def _legacy(layer: str) -> Service:
    start = "https://www.legacysurvey.org/viewer/cutout"
    query = f"?ra={{ra}}&dec={{dec}}&layer={quote(layer, safe='')}&pixscale={{scale}}&size={{pixels}}"
    credit = (
        "Legacy Surveys / D. Lang (Perimeter Institute). A paper needs the text at "
        "https://www.legacysurvey.org/acknowledgment/"
    )
    credit += "" if layer.startswith("ls-") else f", and the credit of the survey behind {layer}"
    scale = LEGACY_SCALES.get(layer.partition("-")[0], 0.262)
    return Service(f"{start}.jpg{query}", f"{start}.fits{query}", scale, credit, (MIN_SIDE, 3000))


def _hips(picture: str, flux: str, scale: float, owner: str) -> Service:
    def address(hips: str, format: str) -> str:
        return (
            f"https://alasky.cds.unistra.fr/hips-image-services/hips2fits?hips={quote(hips, safe='')}"
            f"&ra={{ra}}&dec={{dec}}&fov={{fov_deg}}&width={{pixels}}&height={{pixels}}&projection=TAN&format={format}"
        )

    credit = f"This research made use of hips2fits, a service provided by CDS. Credit {owner} too"
    return Service(address(picture, "jpg"), address(flux, "fits"), scale, credit)


LEGACY_SCALES = {"sdss": 0.396, "hsc": 0.168, "galex": 1.5, "unwise": 2.75, "vlass1.2": 1.0}
SERVICES = {
    "legacy": _legacy("ls-dr9"),
    "sdss": Service(
        "https://skyserver.sdss.org/dr18/SkyServerWS/ImgCutout/getjpeg"
        "?ra={ra}&dec={dec}&scale={scale}&width={pixels}&height={pixels}",
        scale=0.396127,
        credit="Sloan Digital Sky Survey, CC BY. A paper needs the text at https://www.sdss.org/collaboration/citing-sdss/",
        sides=(64, 2048),
        scales=(0.015, 60),
    ),
    "panstarrs": _hips(
        "CDS/P/PanSTARRS/DR1/color-z-zg-g", "CDS/P/PanSTARRS/DR1/r", 0.25, "the Pan-STARRS1 Surveys"
    ),
    "dss": _hips("CDS/P/DSS2/color", "CDS/P/DSS2/red", 1.0, "the Digitized Sky Survey (STScI)"),
}
CHOICES = f"{', '.join(SERVICES)}, legacy:LAYER such as legacy:hsc-dr3, or a HiPS id such as CDS/P/DSS2/red"


def service_for(survey: str | None, url: str | None) -> Service:
    if url is not None and survey is None:
        return _from_template(url)
    if survey is None or url is not None:
        raise GalindexError(f"give either `survey=` or `url=`. The surveys are {CHOICES}")
    name = survey.strip()
    if known := SERVICES.get(re.sub("[- _]", "", name.casefold())):
        return known
    if layer := re.fullmatch(r"legacy:([\w.-]+)", name.casefold()):
        return _legacy(layer[1])
    if re.fullmatch(r"[\w.-]+/P/\S+", name):  # for less than a whole id, CDS picks a survey at random
        return _hips(name, name, 0.4, f"the survey behind {name}")
    raise GalindexError(f"there is no survey {survey!r}; choose from {CHOICES}, or give `url=`")


def _from_template(url: str) -> Service:
    service = Service(url.strip())
    for name, form in FIELD.findall(url):
        if name not in FIELDS or not re.fullmatch(r"(\+?\.\df)?", form):
            known = ", ".join(f"{{{name}}}" for name in FIELDS)
            field = f"{name}:{form}" if form else name
            raise GalindexError(
                f"`url=` has the field {{{field}}}; choose from {known}, or round one as {{ra:.5f}}"
            )
    if not re.match(r"https?://[^/?#\[\]{}]+([/?]|$)|https?://\[[\da-f:]+\]", service.picture, re.IGNORECASE):
        raise GalindexError("`url=` must start with http:// or https://, and a host")
    if not {"ra", "dec"} <= service.fields:
        raise GalindexError("`url=` needs both {ra} and {dec}, or every galaxy would get the same picture")
    return service
