"""Recognise frames that decode well but show no object: blank, off the footprint, or an error message."""

import cv2
import numpy as np

from galindex.images.cutout import Cutout
from galindex.images.refusal import UnusableError

SAMPLE_SIDE = 24
OFF_FOOTPRINT = "its centre has no data (off the survey's footprint, or masked); check the position"
MIN_LETTERS = 4


def screen_cutout(cutout: Cutout) -> None:
    pixels, valid = cutout.pixels, cutout.valid
    if valid is not None:
        if not valid.any():
            raise UnusableError("the frame is blank: no pixel holds data; check the position and the mask")
        if misses_centre(~valid):
            raise UnusableError(OFF_FOOTPRINT)
    # Every bad frame is largely of one value and real sky is not, so most frames need only this sample.
    sample = np.sort(
        subsample(pixels)[..., pixels.shape[2] // 2], axis=None, kind=None if cutout.linear else "stable"
    )
    third = sample.size // 3
    if valid is None and not (sample[third:] == sample[:-third]).any():
        return
    if _is_blank(pixels.reshape(-1, pixels.shape[2]) if valid is None else pixels[valid]):
        raise UnusableError("the frame is blank: every pixel has the same value; check the position")
    if _centre_is_filled_in(pixels[..., pixels.shape[2] // 2]):
        raise UnusableError(OFF_FOOTPRINT)
    if not cutout.linear and _is_text(pixels):
        raise UnusableError("it is text on a flat background, as in a cutout service's error; fetch it again")


def subsample(pixels: np.ndarray) -> np.ndarray:
    return pixels[:: max(1, pixels.shape[0] // SAMPLE_SIDE), :: max(1, pixels.shape[1] // SAMPLE_SIDE)]


def middle(image: np.ndarray, share: float = 0.06) -> np.ndarray:
    """The central patch, `share` of the frame a side."""
    top, left = (min(int(side * (1 - share) / 2), side // 2 - 1) for side in image.shape[:2])
    return image[top : image.shape[0] - top, left : image.shape[1] - left]


def misses_centre(missing: np.ndarray) -> bool:
    """Whether a gap covers the centre and is more than a hole, such as a saturated nucleus leaves."""
    if not middle(missing).all():
        return False
    regions = cv2.connectedComponents(missing.astype(np.uint8))[1]
    return bool(middle(missing, 0.5).all() or (_border(regions) == middle(regions)[0, 0]).mean() > 0.1)


def _border(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[:, -1], image[-1, ::-1], image[::-1, 0]])


def _is_blank(values: np.ndarray) -> bool:
    rounding = 1 if values.dtype == np.uint8 else 0
    return all(np.ptp(band) <= rounding for band in values.T)


def _centre_is_filled_in(plane: np.ndarray) -> bool:
    """A flat area reaches from the edge over the centre, while noisy sky lies along another part of the edge.

    Radio lobes on an empty sky have the flat area but not the noise.
    """
    fill = middle(plane)[0, 0]
    if fill == plane.max() or not misses_centre(plane == fill):
        return False
    steps = np.sign(np.diff(_border(plane).astype(np.float64)))
    turns = np.count_nonzero(np.diff(steps[steps != 0]))
    return bool(turns > max(8, 0.025 * steps.size))


def _is_text(pixels: np.ndarray) -> bool:
    """Whether nearly all that stands out from the background is thin strokes, set in horizontal lines."""
    background = np.median(subsample(pixels), axis=(0, 1))
    contrast = np.maximum.reduce(
        [np.abs(pixels[..., band] - np.float32(level)) for band, level in enumerate(background)]
    )
    ink = (contrast > 0.4 * contrast.max()).astype(np.uint8)
    visible = contrast > 0.1 * contrast.max()
    if np.count_nonzero(ink) < np.count_nonzero(visible) / 3:  # Starlight fades outwards, and print does not.
        return False
    count, labels, shapes, centres = cv2.connectedComponentsWithStats(ink)
    widths, heights, areas = shapes[1:, 2:].T
    # A line of pixels crosses a blob once, and most letters more often.
    across = np.bincount(labels[:, 1:][ink[:, 1:] > ink[:, :-1]], minlength=count)[1:]
    down = np.bincount(labels[1:][ink[1:] > ink[:-1]], minlength=count)[1:]
    letters = (heights >= 4) & (across + down > 1.15 * (heights + widths))
    if letters.sum() < MIN_LETTERS or areas[letters].sum() < areas.sum() / 2:
        return False
    height = int(np.median(heights[letters]))
    joined = cv2.dilate(ink, np.ones((3, 2 * height + 1), np.uint8))
    _, _, lines, _ = cv2.connectedComponentsWithStats(joined)
    x, y = centres[1:][letters].T
    written = np.zeros(ink.shape, bool)
    for left, top, width, depth, _ in lines[1:]:
        if width > 4 * height and width > 2 * depth:
            inside = (left <= x) & (x < left + width) & (top <= y) & (y < top + depth)
            written[top : top + depth, left : left + width] |= inside.sum() >= 2
    return bool(written[visible].mean() > 0.75 and visible[written].mean() < 0.6)
