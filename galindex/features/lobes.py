"""Framing a source that is in several pieces, as a radio galaxy's lobes are."""

import math

import cv2
import numpy as np

from galindex.features.locating import Ellipse, band_mean
from galindex.features.profiles import Oval

CLIPPED_SHARE = 0.7  # of the pixels are at the lowest value, in a map that was cut at its noise
LEAST_SHARE, MOST_PIECES = 0.06, 6  # of the largest piece's light; more pieces are a field of objects
PIECE_NOISES, PIECE_PEAK_NOISES = 1.0, 3.0  # a pixel's noise, on the smoothed image
FRAMED_SHARE, FRAMED_RADII = 0.92, 1.15
BALANCE = 0.45  # the frame's middle is nearer to the pieces' than this share of their spread
BLUR_REACH = 2.5  # pixels
LEAST_ROUNDNESS = 0.3


def with_lobes(levels: list[np.ndarray], found: Ellipse, *, is_radio: bool) -> Ellipse:
    """The ellipse of all the pieces, if `found` holds only some of them.

    Pieces belong together in a radio map, and in any map whose sky was clipped away. In another image of
    one band they do so only if they lie on both sides of an empty middle.
    """
    zoom = 2 ** (len(levels) - 1)
    light = band_mean(levels[-1]).astype(np.float32)
    belong = is_radio or np.count_nonzero(light == light.min()) > CLIPPED_SHARE * light.size
    oval = Oval((found.x + 0.5) / zoom - 0.5, (found.y + 0.5) / zoom - 0.5, found.axis_ratio, found.angle)
    middle_y, middle_x = (np.array(light.shape) - 1) / 2
    if not belong and oval.radii(middle_x, middle_y) < found.radius / zoom:
        return found
    excess = cv2.GaussianBlur(light, (5, 5), 1.0) - np.float32(found.sky[0])
    count, pieces = cv2.connectedComponents((excess > PIECE_NOISES * found.noise).view(np.uint8))
    totals = np.bincount(pieces.ravel(), (excess * (excess > PIECE_PEAK_NOISES * found.noise)).ravel(), count)
    is_piece = (totals > LEAST_SHARE * totals.max()) & (np.arange(count) > 0)
    if not 0 < np.count_nonzero(is_piece) <= MOST_PIECES:
        return found
    rows, columns = np.nonzero(is_piece[pieces])
    weights = excess[rows, columns].astype(np.float64)
    weights /= weights.sum()
    reach = FRAMED_RADII * found.radius / zoom + BLUR_REACH
    is_lopsided = oval.radii(columns @ weights, rows @ weights) > reach / 8
    is_framed = weights[oval.radii(columns, rows) < reach].sum() > FRAMED_SHARE
    if is_framed or not (np.count_nonzero(is_piece) > 1 or is_lopsided):
        return found

    # A faint lobe marks the source's end as well as a bright one does.
    weights = np.sqrt(weights) / np.sqrt(weights).sum()
    (xx, xy), (_, yy) = np.cov([columns, rows], aweights=weights, bias=True)
    angle = math.atan2(2 * xy, xx - yy) / 2
    turned = (columns + 1j * rows) * np.exp(-1j * angle)
    ends = np.quantile([turned.real, turned.imag], (0.02, 0.98), axis=1)
    centre, (length, width) = complex(*ends.mean(axis=0)) * np.exp(1j * angle), np.ptp(ends, axis=0) / 2 + 1
    if not belong and abs(centre - complex(middle_x, middle_y)) > BALANCE * length:
        return found
    return found._replace(
        x=(centre.real + 0.5) * zoom - 0.5,
        y=(centre.imag + 0.5) * zoom - 0.5,
        radius=1.15 * float(length) * zoom,
        axis_ratio=min(max(1.2 * float(width / length), LEAST_ROUNDNESS), 1.0),
        angle=angle,
        is_multiple=True,
    )
