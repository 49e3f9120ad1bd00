"""Between pixels, counted from the top left, and ICRS degrees."""

import math
import re
from typing import Any

import numpy as np
from astropy.io import fits

from galindex.images.formats.fits_header import Cards

# A Hubble header has over a thousand cards, and the time to build a WCS grows with their number.
WCS_KEY = re.compile(
    r"(?:CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA)[12]|(?:CD|PC)(?:[12]_[12]|00[12]00[12])|PV[12]_\d+"
    r"|[AB]P?_(?:ORDER|\d+_\d+)|LONPOLE|LATPOLE|RADESYS|RADECSYS|EQUINOX|EPOCH"
)


class Sky:
    """The world coordinates of an image."""

    def __init__(self, wcs: Any, rows: int) -> None:
        self._wcs = wcs
        self._last_row = rows - 1
        self._axes = [wcs.wcs.lng, wcs.wcs.lat]
        # FK5 at J2000 is within 0.03 arcseconds of ICRS, and converting frames is slow.
        system = wcs.wcs.radesys
        self._is_icrs = wcs.wcs.lngtyp == "RA" and (
            system == "ICRS" or (system == "FK5" and wcs.wcs.equinox == 2000)
        )

    @classmethod
    def from_header(cls, header: fits.Header, rows: int) -> "Sky | None":
        """None if the header has no usable celestial coordinates, which is no reason to refuse the image."""
        cards = Cards(header)
        if not cards.text("CTYPE1") or cards.number("CRVAL1") is None:
            return None

        from astropy.wcs import WCS

        needed = fits.Header()
        for key in dict.fromkeys(filter(WCS_KEY.fullmatch, header)):
            if cards.number(key) is not None or cards.text(key):
                needed.append(header.cards[key], end=True)
        try:
            wcs = WCS(needed)
            return cls(wcs, rows) if wcs.has_celestial and wcs.wcs.lngtyp in ("RA", "GLON") else None
        except (ValueError, KeyError, MemoryError):  # wcslib reports some bad distortions as MemoryError.
            return None

    def position(self, x: float, y: float) -> tuple[float, float] | None:
        longitude, latitude = self._wcs.all_pix2world([[x, self._last_row - y]], 0)[0, self._axes]
        if not (math.isfinite(longitude) and abs(latitude) <= 90):
            return None
        if not self._is_icrs:
            point = self._wcs.pixel_to_world(x, self._last_row - y).icrs
            longitude, latitude = point.ra.deg, point.dec.deg
        return float(longitude % 360), float(latitude)

    def pixels(self, ra: np.ndarray, dec: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of positions near the image; far from it, distortion polynomials give nonsense."""
        world = np.column_stack([ra, dec])
        if not self._is_icrs:
            from astropy.coordinates import SkyCoord
            from astropy.wcs.utils import wcs_to_celestial_frame

            points = SkyCoord(ra, dec, unit="deg").transform_to(wcs_to_celestial_frame(self._wcs)).spherical
            world = np.column_stack([points.lon.deg, points.lat.deg])
        x, y = self._wcs.all_world2pix(world[:, self._axes], 0, quiet=True).T
        return x, self._last_row - y
