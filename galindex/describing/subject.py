"""What the families measure: one cutout, with the steps that they share done once."""

from functools import cached_property

import cv2
import numpy as np

from galindex.cutout import Cutout
from galindex.describing.stretch import display_pixels


class Subject:
    def __init__(self, cutout: Cutout) -> None:
        self.cutout = cutout

    @cached_property
    def display(self) -> np.ndarray:
        """The whole frame on the 0 to 255 scale, uint8 or float32, in one band or blue, green, red."""
        return display_pixels(self.cutout)

    @cached_property
    def picture(self) -> np.ndarray:
        """`display` as uint8."""
        display = self.display
        return display if display.dtype == np.uint8 else np.clip(display + 0.5, 0, 255).astype(np.uint8)

    @cached_property
    def grey(self) -> np.ndarray:
        """`picture` as (rows, columns), with the weights 0.299, 0.587 and 0.114 for red, green and blue."""
        picture = self.picture
        return picture[..., 0] if picture.shape[2] == 1 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
