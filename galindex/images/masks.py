"""Flags whose meaning is not known. Pipelines flag detections as well as defects, or even good pixels."""

import numpy as np

from galindex.images.screening import middle

BRIGHT_SIGMAS, MAD_TO_SIGMA = 3, 1.4826
LEAST_OBJECT = 50  # pixels


def defects(flags: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Where any flag is set, leaving out each flag that marks the galaxy. Both are (rows, columns, planes).

    A flag does so if it covers most of the centre while that holds data, or most of the bright pixels.
    """
    flags = flags.astype(np.int64)
    if not (present := int(np.bitwise_or.reduce(flags, axis=None)) & (2**63 - 1)):
        return flags != 0
    light = np.nan_to_num(pixels).sum(axis=2, keepdims=True)
    offsets = light - np.median(light)
    bright = offsets > BRIGHT_SIGMAS * MAD_TO_SIGMA * np.median(np.abs(offsets))
    harmless = 0
    for bit in (1 << number for number in range(present.bit_length()) if present >> number & 1):
        flagged = (flags & bit != 0).any(axis=2, keepdims=True)
        covers_centre = middle(flagged & (light != 0)).mean() > 0.5
        if covers_centre or np.count_nonzero(flagged & bright) > max(
            LEAST_OBJECT, np.count_nonzero(bright) / 2
        ):
            harmless |= bit
    return flags & ~harmless != 0
