"""The one type that passes from reading to describing."""

from dataclasses import dataclass

import numpy as np

COLOUR_BANDS = ("blue", "green", "red")
GREY_BANDS = ("grey",)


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
