"""The one type that passes from reading to describing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from galindex.images.sky import Sky

COLOUR_BANDS = ("blue", "green", "red")
GREY_BANDS = ("grey",)


class Setting(NamedTuple):
    """What turns a cutout's pixels into positions, angles and magnitudes.

    Attributes:
        left, top: Its first pixel in its file, whose rows count `upwards` if it is FITS.
        target: The column and row of the position at which the user wants an object measured.
        pixel_scale: In arcseconds, as the user gave it.
        zero_point: The magnitude of one unit of flux.
    """

    left: float = 0
    top: float = 0
    upwards: bool = False
    sky: "Sky | None" = None
    target: tuple[float, float] | None = None
    pixel_scale: float | None = None
    zero_point: float | None = None
    is_radio: bool = False


@dataclass(frozen=True)
class Cutout:
    """One picture of one object.

    Attributes:
        pixels: C-contiguous, native-endian, finite, of shape (rows, columns, bands), with the top row
            first and the bluest band first. Display values are uint8, or float32 on the same 0 to 255
            scale if the file had more bits. Linear flux is float32, in any one unit for all bands.
        bands: A name for each band: `COLOUR_BANDS`, `GREY_BANDS`, or filters such as ("g", "r", "z").
        linear: True for linear flux, False for display values.
        origin: The file, and the extension, row or box in it, for messages.
        valid: (rows, columns), True where a pixel holds data; None if all do. Other pixels are 0.
        ra, dec: ICRS degrees of the centre, where known.
    """

    pixels: np.ndarray
    bands: tuple[str, ...]
    linear: bool
    origin: str
    valid: np.ndarray | None = None
    ra: float | None = None
    dec: float | None = None
    setting: Setting = Setting()  # noqa: RUF009 (frozen)
