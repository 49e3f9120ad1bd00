"""`fetch`: from a table of positions to a folder of cutouts."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from galindex.catalogues.catalogue import Catalogue, read_catalogue
from galindex.catalogues.coordinates import parse_position
from galindex.errors import BadImageError, GalindexError
from galindex.fetching.client import Client, RefusedError
from galindex.fetching.folder import LONGEST_STEM, Folder
from galindex.fetching.framing import Framing
from galindex.fetching.replies import checked
from galindex.fetching.run import Wanted, fetch_all
from galindex.fetching.services import Box, service_for
from galindex.images.cutout import Cutout
from galindex.images.formats import id_of, stem_for
from galindex.inputs.options import InputOptions, PathLike, refuse_given
from galindex.progress import counted, log
from galindex.results import Tabular
from galindex.store.layout import text_bytes

if TYPE_CHECKING:
    from galindex.store.reader import Reader


class FetchedRow(NamedTuple):
    """What became of one row of the table.

    Attributes:
        id, ra, dec: The galaxy, and its position in degrees.
        status: "fetched", "present" (from an earlier run), "failed" or "not tried".
        file: Its cutout, if it was fetched or is present.
        reason: Why it failed.
    """

    id: str
    ra: float | None
    dec: float | None
    status: str
    file: str | None
    reason: str | None


@dataclass(frozen=True)
class Fetched(Tabular):
    """What `fetch` did.

    Attributes:
        rows: A `FetchedRow` for each galaxy of the table.
        credit: The acknowledgement that the survey asks for.
        pixel_scale: In arcseconds, for `describe` and `build`, if the cutouts are pictures that share one.
    """

    rows: list[FetchedRow] = field(repr=False)
    credit: str
    pixel_scale: float | None = None

    @property
    def failed(self) -> list[FetchedRow]:
        """The rows that failed, each with its `reason`."""
        return [row for row in self.rows if row.status == "failed"]

    def to_rows(self) -> list[dict[str, Any]]:
        return [row._asdict() for row in self.rows]

    def __str__(self) -> str:
        return ", ".join(
            f"{count:,} {status}"
            for status, count in sorted(Counter(row.status for row in self.rows).items())
        )


class FetchStoppedError(GalindexError):
    """A `fetch` gave up, or got nothing.

    Args:
        message: Why, and what to do.
        fetched: How far it came. It is also an attribute.
    """

    def __init__(self, message: str, fetched: Fetched) -> None:
        super().__init__(message, fetched)
        self.fetched = fetched

    def __str__(self) -> str:
        return str(self.args[0])


def fetch(
    table: Any,
    *,
    output: PathLike,
    survey: str | None = None,
    url: str | None = None,
    fits: bool = False,
    fov: float | None = None,
    pixels: int | None = None,
    size_column: str | None = None,
    size_unit: str | None = None,
    size_factor: float | None = None,
    replace: bool = False,
    id_column: str | None = None,
    ra_column: str | None = None,
    dec_column: str | None = None,
) -> Fetched:
    """Download a cutout for each row of a table, named by its id. Run again, it asks only for what it lacks.

    Args:
        table: A file or a table, with ids and positions.
        output: The folder for the cutouts.
        survey: "legacy", "sdss", "panstarrs", "dss", "legacy:LAYER" or a HiPS id.
        url: For any other service, an address with {ra} and {dec}, and perhaps {fov}, {fov_arcmin},
            {fov_deg}, {pixels} and {scale}.
        fits: Ask for FITS in place of JPEG.
        fov: The side of each cutout in arcseconds; 60 by default.
        pixels: Its side in pixels; by default as the survey's own pixels give it, from 64 to 512.
        size_column: The galaxies' diameters. A row with none gets `fov`.
        size_unit: "arcsec", "arcmin" or "deg"; by default the column's own, or the one in its name.
        size_factor: The side of a cutout over the size; 2 by default.
        replace: Fetch again the cutouts that were fetched with another survey, size or position.
        id_column, ra_column, dec_column: Those of the table, if their names do not show it.

    Returns:
        `Fetched`: a row for each galaxy, those that `failed`, and the `credit` that the survey asks for.
    """
    service = service_for(survey, url)
    framing = Framing(service, fits, fov, pixels, size_column, size_unit, size_factor)
    catalogue = read_catalogue(table, id_column=id_column, ra_column=ra_column, dec_column=dec_column)
    boxes = _boxes(catalogue, framing)
    faults = {galaxy: fault for galaxy, box in boxes.items() if (fault := _fault(galaxy, box, framing))}
    asked = {
        galaxy: Wanted(galaxy, service.address(box, fits=fits), box.pixels)
        for galaxy, box in boxes.items()
        if box and galaxy not in faults
    }
    try:
        folder = Folder(Path(output).expanduser().absolute())
        lacking = _lacking(asked, folder, replace)
        if lacking:
            if folder.has_other(settings := repr(framing)) and not replace:
                log.warning(f"{output} also holds cutouts that were fetched with another survey or size.")
            folder.note("", settings)
        stop = fetch_all([*lacking.values()], folder, len(asked) - len(lacking))
    except OSError as error:
        raise GalindexError(
            f"cannot use {error.filename or output}: {error.strerror}; check `output=`"
        ) from error

    def row(galaxy: str, box: Box | None) -> FetchedRow:
        one, file = lacking.get(galaxy), folder.file_of(galaxy)
        if reason := one.reason if one else faults.get(galaxy):
            status, reason = "failed", f"{reason}; the earlier file is still there" if file else reason
        else:
            status = "present" if one is None else "fetched" if one.is_fetched else "not tried"
        path = text_bytes(str(file)).decode() if status in ("present", "fetched") else None
        return FetchedRow(galaxy, box.ra if box else None, box.dec if box else None, status, path, reason)

    rows = [row(*pair) for pair in boxes.items()]
    scales = {round(box.scale, 6) for box in boxes.values() if box}
    # An address of the user's own may return any scale.
    is_known = service.credit and len(scales) == 1 and not fits
    fetched = Fetched(rows, service.credit, scales.pop() if is_known else None)
    if stop:
        raise FetchStoppedError(
            f"stopped asking {service.host}: {stop}. Once that is put right, the same command goes on",
            fetched,
        )
    if len(fetched.failed) == len(boxes):
        first = fetched.failed[0]
        raise FetchStoppedError(f"{service.host} gave no cutout; for {first.id!r}, {first.reason}", fetched)
    return fetched


def fetch_query(
    reader: "Reader",
    ra: float | str | None,
    dec: float | str | None,
    survey: str | None,
    url: str | None,
    fov: float | None,
    options: InputOptions,
    *,
    has_other_query: bool,
) -> Cutout:
    """One position to search with, as FITS if that is all that the index holds."""
    if ra is None or dec is None:
        raise GalindexError("`survey=`, `url=` and `fov=` need `ra=` and `dec=`")
    if has_other_query:
        raise GalindexError("the fetched cutout is the query; leave out any other, and `radius=`")
    refuse_given(
        {name: options.get(name) for name in ("labels", "cut", "cutout_size", "pixel_scale")},
        "is for files, and this query is fetched; leave it out",
    )
    from galindex.query.queries import image_pipeline

    service, reading = (
        service_for(survey, url),
        replace(image_pipeline(reader).reading, hdu=None, bands=()).overridden(options),
    )
    fits = bool(service.flux) and all(kind.startswith("flux") for kind in reader.manifest().kinds)
    box = Framing(service, fits, fov).box(*parse_position(str(ra), str(dec)))
    name = f"{box.ra:.5f}{box.dec:+.5f}"
    try:
        with closing(Client()) as client:
            reply = client.get(service.address(box, fits=fits), box.pixels)
        cutout, _ = checked(reply, name, reading)
    except RefusedError as error:
        raise BadImageError(f"{service.host} at {ra}, {dec}", str(error)) from None
    if service.credit:
        log.info(f"Credit: {service.credit}.")
    return replace(cutout, ra=box.ra, dec=box.dec)


def _boxes(catalogue: Catalogue, framing: Framing) -> dict[str, Box | None]:
    catalogue.positions()  # a table with none is refused
    boxes: dict[str, Box | None] = {}
    for row, (galaxy, fov) in enumerate(
        zip(catalogue.ids, framing.fields_of_view(catalogue).tolist(), strict=True)
    ):
        position = catalogue.position(row)
        box = framing.box(position[0], position[1], fov) if position else None
        if (earlier := boxes.get(galaxy)) and box and box != earlier:
            raise GalindexError(
                f"{catalogue.name}: row {row + 1} repeats the id {galaxy!r} with another position or size, "
                "and one file cannot show both; give each row its own id"
            )
        boxes[galaxy] = earlier or box
    for galaxy, file in zip(catalogue.ids, catalogue.files or (), strict=False):
        if id_of(file) != galaxy and id_of(file) in boxes:
            raise GalindexError(
                f"{catalogue.name}: it gives the file {file} to {galaxy!r}, and `fetch` would name "
                f"the cutout of {id_of(file)!r} so; drop the column of file names"
            )
    return boxes


def _fault(galaxy: str, box: Box | None, framing: Framing) -> str | None:
    if box is None:
        return "the row has no position"
    if len(stem_for(galaxy).encode()) > LONGEST_STEM:
        return "the id is too long for the name of a file"
    return framing.fault_of(box)


def _lacking(asked: dict[str, Wanted], folder: Folder, may_replace: bool) -> dict[str, Wanted]:
    states = {galaxy: folder.state(galaxy, one.address) for galaxy, one in asked.items()}
    obstacles = {
        "foreign": "that `fetch` did not write, or that changed since; "
        "move them away, or choose another `output=`"
    }
    if not may_replace:
        obstacles["different"] = (
            "from another survey, size, format or position; "
            "choose another `output=`, or fetch them again with `replace=True`"
        )
    for state, words in obstacles.items():
        if found := [folder.file_of(galaxy) for galaxy in states if states[galaxy] == state]:
            raise GalindexError(
                f"the table's ids name {counted(len(found), 'file', 'files')}, such as {found[0]}, {words}"
            )
    lacking = {
        galaxy: replace(one, was_refused=states[galaxy] == "refused")
        for galaxy, one in asked.items()
        if states[galaxy] != "present"
    }
    if lacking:
        folder.check_writable()
    return lacking
