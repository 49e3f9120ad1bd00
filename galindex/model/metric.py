"""The learned normalisation: scaled features and class membership, joined into one searched vector."""

import math

import numpy as np

from galindex.model.membership import Membership, fit_membership
from galindex.neighbours.axes import principal_axes

# Beside features whose spread totals 1. More gives purer classes; less keeps more of the likeness that the
# labels do not name, such as bars and dust.
CLASS_WEIGHT = 1.6
FULL_WEIGHT_LABELS = 400  # fewer labels say less, and get less weight
KEPT_VARIANCE = 0.985
WIDTH_STEP = 8  # FAISS is fastest on whole registers
MOST_CLASSES = 256


def fit_metric(
    scaled: np.ndarray,
    labelled: np.ndarray,
    classes: np.ndarray | None,
    rng: np.random.Generator,
    gains: np.ndarray | float = 1.0,
) -> tuple[Membership | None, np.ndarray]:
    """The membership, learned from the `labelled` rows, and the matrix that follows it.

    The matrix weighs the two parts and turns them to their principal axes, less those that hold almost
    nothing. A sample too small to show which those are keeps them all.
    """
    weights = np.full(scaled.shape[1], 1 / np.sqrt(scaled.var(axis=0).sum() or 1))
    membership, joined = None, scaled
    if classes is not None and classes.max() < MOST_CLASSES:
        membership = fit_membership(scaled[labelled], classes, rng, gains)
        joined = np.hstack([scaled, membership(scaled)])
        weight = CLASS_WEIGHT * min(1.0, len(classes) / FULL_WEIGHT_LABELS) ** 0.5
        weights = np.append(weights, np.full(len(membership.bias), weight))
    variances, axes = principal_axes(joined * weights)
    width = len(variances)
    if len(scaled) >= 5 * width:
        dropped = int(np.searchsorted(np.cumsum(variances[::-1]), 1 - KEPT_VARIANCE))
        width = max(1, math.ceil((width - dropped) / WIDTH_STEP)) * WIDTH_STEP
    return membership, weights[:, None] * axes[:, :width]
