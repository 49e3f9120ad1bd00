"""Between pixels, counted from the top left, and ICRS degrees."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from galindex.images.formats.fits_header import Cards

Degrees = float | np.ndarray

# Every family of keywords that can describe two celestial axes: the standard's, their older spellings, SIP,
# IRAF's and plate solutions. A Hubble header has over a thousand other cards, which would slow astropy down.
WCS_KEY = re.compile(
    r"(?:CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA|CNPIX)[12]|(?:CD|PC)0*[12]_?0*[12]|P[VS]0*[12]_\d+|PROJP\d"
    r"|[AB]P?_(?:ORDER|\d+_\d+)|WAT[012]_\d+|PLT(?:RA[HMS]|DEC(?:SN|[DMS])|SCALE)|AMD[XY]\d+|PPO\d|[XY]PIXELSZ"
    r"|LONPOLE|LATPOLE|RADESYS|RADECSYS|EQUINOX|EPOCH"
)
UNDISTORTED_KEY = re.compile(
    r"(?:CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA|(?:CD|PC)[12]_)[12]|L..POLE|RADESYS|EQUINOX"
)


@dataclass(frozen=True)
class Sky:
    """The world coordinates of an image, worked out on first use. It is false if astropy finds none.

    Attributes:
        left, top: The image's first pixel, in the header's x and y counted from 0, which runs upwards.
    """

    cards: tuple[tuple[str, float | str], ...]
    top: float
    left: float = 0

    @classmethod
    def from_header(cls, header: Mapping[str, object], rows: int) -> "Sky":
        cards, keys = Cards(header), dict.fromkeys(filter(WCS_KEY.fullmatch, header))
        values = ((key, cards.text(key) if (number := cards.number(key)) is None else number) for key in keys)
        return cls(tuple((key, value) for key, value in values if value is not None), rows - 1)

    def __bool__(self) -> bool:
        return self._wcs is not None

    def starting_at(self, x: float, y: float) -> "Sky":
        moved = replace(self, left=self.left + x, top=self.top - y)
        vars(moved)["_wcs"] = self._wcs  # parsed once for all the boxes of a field
        return moved

    @cached_property
    def pixel_area(self) -> float:
        """In square degrees, at the first pixel."""
        origin, right, down = direction(*self.degrees(np.array([0, 1, 0]), np.array([0, 0, 1]))).T
        return float(np.degrees(np.degrees(np.linalg.norm(np.cross(right - origin, down - origin)))))

    def around(self, x: float, y: float) -> tuple[float, float, np.ndarray]:
        """A pixel's RA and Dec, and the matrix from columns and rows to arcseconds east and north there."""
        ra, dec = self.degrees(np.array([x, x + 1, x]), np.array([y, y, y + 1]))
        turn, rise = np.radians(ra[1:] - ra[0]), np.radians(dec)
        east = np.cos(rise[1:]) * np.sin(turn)
        north = np.sin(rise[1:] - rise[0]) + np.cos(rise[1:]) * np.sin(rise[0]) * 2 * np.sin(turn / 2) ** 2
        return float(ra[0] % 360), float(dec[0]), 3600 * np.degrees([east, north])

    def position(self, x: float, y: float) -> tuple[float, float] | None:
        [ra], [dec] = self.degrees(np.array([x]), np.array([y]))
        return (float(ra % 360), float(dec)) if math.isfinite(ra) and abs(dec) <= 90 else None

    def degrees(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._is_icrs:
            world = self._wcs.all_pix2world(np.column_stack([self.left + x, self.top - y]), 0).T
            return world[self._wcs.wcs.lng], world[self._wcs.wcs.lat]
        points = self._wcs.pixel_to_world(self.left + x, self.top - y).icrs
        return points.ra.deg, points.dec.deg

    def pixels(self, ra: np.ndarray, dec: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of positions near the image; far from it, distortion polynomials give nonsense."""
        world = np.column_stack([ra, dec])
        if not self._is_icrs:
            from astropy.coordinates import SkyCoord
            from astropy.wcs.utils import wcs_to_celestial_frame

            points = SkyCoord(ra, dec, unit="deg").transform_to(wcs_to_celestial_frame(self._wcs)).spherical
            world = np.column_stack([points.lon.deg, points.lat.deg])
        x, y = self._wcs.all_world2pix(world[:, [self._wcs.wcs.lng, self._wcs.wcs.lat]], 0, quiet=True).T
        return x - self.left, self.top - y

    @cached_property
    def _wcs(self) -> Any:
        """None without usable celestial coordinates, which is no reason to refuse the image."""
        if not self.cards:
            return None
        from astropy.io import fits
        from astropy.wcs import WCS, Wcsprm

        try:
            if all(
                UNDISTORTED_KEY.fullmatch(key) for key, _ in self.cards
            ):  # wcslib alone is 20 times faster
                text = "".join(f"{key:8}= {value!r}"[:80].ljust(80) for key, value in self.cards)
                wcs = WCS(naxis=2)
                wcs.wcs = Wcsprm(text.encode(), relax=True)
                wcs.wcs.fix()
                wcs.wcs.set()
            else:
                wcs = WCS(fits.Header(self.cards))
        except (ValueError, KeyError, MemoryError):  # wcslib reports some bad distortions as MemoryError.
            return None
        is_placed = any(key.startswith(("CRVAL", "PLTRA")) for key, _ in self.cards)
        return wcs if is_placed and wcs.wcs.lat >= 0 and wcs.wcs.lngtyp in ("RA", "GLON") else None

    @cached_property
    def _is_icrs(self) -> bool:
        """FK5 at J2000 is within 0.03 arcseconds of ICRS, and converting frames is slow."""
        system = self._wcs.wcs
        return system.lngtyp == "RA" and (
            system.radesys == "ICRS" or (system.radesys, system.equinox) == ("FK5", 2000)
        )


def direction(ra: Degrees, dec: Degrees) -> np.ndarray:
    """Unit vectors, along the first axis."""
    ra, dec = np.radians(ra), np.radians(dec)
    return np.array([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def separation(ra: Degrees, dec: Degrees, other_ra: Degrees, other_dec: Degrees) -> np.ndarray:
    """In degrees, by the haversine formula, which keeps its digits for close pairs."""
    across, along = np.radians(ra - other_ra), np.radians(dec - other_dec)
    narrowing = np.cos(np.radians(dec)) * np.cos(np.radians(other_dec))
    haversine = np.sin(along / 2) ** 2 + narrowing * np.sin(across / 2) ** 2
    return np.degrees(2 * np.arcsin(np.sqrt(np.minimum(haversine, 1))))
