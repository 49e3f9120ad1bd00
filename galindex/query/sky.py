"""Finding indexed galaxies by their position on the sky."""

import numpy as np

from galindex.errors import GalindexError, NearMissError
from galindex.images.sky import separation
from galindex.store.reader import Snapshot

MATCH_ARCSEC = 10.0


def separations(snapshot: Snapshot, ra: float, dec: float, arcsec: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows within `arcsec` of a position in degrees, and how far each is, in arcseconds."""
    if "ra" not in snapshot.manifest.columns:
        raise GalindexError("the index has no positions; give `ingest(labels=)` a table with ra and dec")
    declinations = snapshot.column("dec")
    rows = np.flatnonzero((declinations >= dec - arcsec / 3600) & (declinations <= dec + arcsec / 3600))
    angles = 3600 * separation(snapshot.column("ra")[rows], declinations[rows], ra, dec)
    return rows[angles <= arcsec], angles[angles <= arcsec]


def row_at(snapshot: Snapshot, ra: float | str | None, dec: float | str | None, arcsec: float) -> int:
    """The galaxy nearest to a position given in degrees or as sexagesimal text."""
    if ra is None or dec is None:
        raise GalindexError("a position needs both ra and dec")
    if not arcsec >= 0:
        raise GalindexError(f"radius is {arcsec}; it must be 0 or more arcseconds")
    from galindex.catalogues.coordinates import parse_position

    position = parse_position(str(ra), str(dec))
    rows, angles = separations(snapshot, *position, arcsec)
    if len(rows):
        return int(rows[angles.argmin()])
    rows, angles = separations(snapshot, *position, 3600)
    missed = f"no indexed galaxy is within {arcsec:g} arcsec of {ra}, {dec}"
    if not len(rows):
        raise GalindexError(f"{missed}, nor within a degree; check the position, or fetch it with `survey=`")
    name = snapshot.record(rows[angles.argmin()]).id
    raise NearMissError(
        f"{missed}; the nearest is {name}, {angles.min():.0f} arcsec away: "
        "use its id, a larger `radius=`, or fetch it with `survey=`",
        name,
    )
