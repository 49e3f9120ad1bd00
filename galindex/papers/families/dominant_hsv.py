"""The commonest colour in each of 3 × 3 regions: Seo, section 2.3.2."""

import cv2
import numpy as np

from galindex.features.families import Family
from galindex.features.scene import Scene
from galindex.papers.families.rgb_histogram import in_colour

BINS = {"hue": 18, "saturation": 3, "value": 3}
RANGES = [0, 180, 0, 256, 0, 256]  # OpenCV holds hue in steps of two degrees
REGIONS = [f"{row}_{column}" for row in ("top", "middle", "bottom") for column in ("left", "centre", "right")]


def regions(image: np.ndarray) -> list[np.ndarray]:
    """Nine parts in reading order, as equal in size as the frame allows."""
    return [part for strip in np.array_split(image, 3) for part in np.array_split(strip, 3, axis=1)]


def dominant_hsv(picture: np.ndarray) -> np.ndarray:
    """Hue, saturation and value of the fullest of 18 × 3 × 3 joint bins, for each region.

    `picture` is uint8, blue first. Each result is a bin number scaled to [0, 1]; a tie goes to the lowest
    bin. Hue starts at red and is not treated as a circle. Black gives 0, 0, 0.
    """
    hsv, bins = cv2.cvtColor(in_colour(picture), cv2.COLOR_BGR2HSV), list(BINS.values())
    peaks = [cv2.calcHist([part], [0, 1, 2], None, bins, RANGES).argmax() for part in regions(hsv)]
    return (np.column_stack(np.unravel_index(peaks, bins)) / np.subtract(bins, 1)).ravel()


def _measure(scene: Scene) -> np.ndarray:
    return dominant_hsv(scene.picture)


FAMILY = Family("colour", [f"{region}_{name}" for region in REGIONS for name in BINS], _measure)
