"""What the families measure: one cutout, with the steps that they share done once and only on demand."""

from functools import cached_property

import cv2
import numpy as np

from galindex.features.galaxy_frame import GalaxyFrame
from galindex.features.locating import locate, pyramid
from galindex.features.stretch import displayed
from galindex.images.cutout import Cutout


class Scene:
    """A cutout, ready to be measured.

    Attributes:
        display: The whole frame on the 0 to 255 scale, uint8 or float32, in one band or blue, green, red.
        stretch: What made `display` out of linear flux; None if the cutout held display values.
    """

    def __init__(self, cutout: Cutout, stretch: str) -> None:
        self.display, self.stretch = displayed(cutout, stretch)

    @cached_property
    def picture(self) -> np.ndarray:
        """`display` as uint8."""
        return as_bytes(self.display)

    @cached_property
    def grey(self) -> np.ndarray:
        """`picture` as (rows, columns), with the weights 0.299, 0.587 and 0.114 for red, green and blue."""
        picture = self.picture
        return picture[..., 0] if picture.shape[2] == 1 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        return pyramid(self.display)

    @cached_property
    def frame(self) -> GalaxyFrame:
        return GalaxyFrame(self.levels, locate(self.levels))

    def as_flux(self, light: np.ndarray) -> np.ndarray:
        """Undo the stretch on light above the sky. A JPEG's stretch is unknown, so squaring stands in."""
        return self.stretch.inverse(light) if self.stretch else light * np.abs(light)


def as_bytes(display: np.ndarray) -> np.ndarray:
    return display if display.dtype == np.uint8 else np.clip(display + 0.5, 0, 255).astype(np.uint8)
