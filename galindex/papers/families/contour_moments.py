"""Contour sequence moments: Abd El Aziz, Selim and Xiong 2017, eq. 9."""

import cv2
import numpy as np

from galindex.features.families import Family
from galindex.features.scene import Scene

ORDERS = (1, 2, 3, 4)


def contour_moments(grey: np.ndarray) -> np.ndarray:
    """The mean of z to the power r, for r from 1 to 4; a flat image gives zeros.

    z is the distance of each boundary pixel from the centroid, in half-widths of the frame. The object is
    the largest region above Otsu's threshold, after a Gaussian blur of 1% of the frame.
    """
    half_width = np.sqrt(grey.size) / 2
    smooth = cv2.GaussianBlur(grey, (0, 0), half_width / 50)
    _, bright = cv2.threshold(smooth, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    contours, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours or bright.all():
        return np.zeros(len(ORDERS))
    boundary = max(contours, key=cv2.contourArea)
    points, area = boundary[:, 0].astype(np.float64), cv2.moments(boundary)
    centroid = np.array([area["m10"], area["m01"]]) / area["m00"] if area["m00"] else points.mean(axis=0)
    distances = np.linalg.norm(points - centroid, axis=1) / half_width
    return np.array([np.mean(distances**order) for order in ORDERS])


def _measure(scene: Scene) -> np.ndarray:
    return contour_moments(scene.grey)


FAMILY = Family("shape", [f"order_{order}" for order in ORDERS], _measure)
