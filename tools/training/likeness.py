"""The directions in which galaxies differ most from each other, and least from their own copies and twins."""

import numpy as np
from scipy.linalg import eigh

from galindex.features.traits import LIKENESS
from tools.training.examples import COPY
from tools.training.lessons import Lessons

HIDDEN_VARIANCE = 0.6  # of the last hidden layer, over the descriptors'
TWIN_SHARE, RIDGE = 0.5, 0.08
POWER = 0.4  # a direction's spread is its ratio of signal to nuisance, to this power


def likeness_layer(lessons: Lessons, hidden: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """From `hidden` to coordinates whose variances total 1."""
    image, width = lessons.examples.image, lessons.descriptors.shape[1]
    originals = np.flatnonzero(lessons.is_original & is_used)
    variances = hidden[originals].var(axis=0)
    gains = np.ones(hidden.shape[1], np.float32)
    gains[width:] = np.sqrt(HIDDEN_VARIANCE * variances[:width].sum() / variances[width:].sum())
    values = hidden * gains
    # Each set is taken about its own mean, so that being from one of them counts for nothing.
    sets = [originals[lessons.survey[originals] == survey] for survey in ("efigi", "ngc", "zoo")]
    signal = np.mean([np.cov(values[rows].T) for rows in sets], axis=0)
    copies = np.flatnonzero((lessons.examples.source == COPY) & is_used)
    altered = values[copies] - values[originals[np.searchsorted(image[originals], image[copies])]]
    _, first, second = np.intersect1d(lessons.galaxy[sets[0]], lessons.galaxy[sets[1]], return_indices=True)
    twins = values[sets[0][first]] - values[sets[1][second]]
    nuisance = (1 - TWIN_SHARE) * altered.T @ altered / len(altered) + TWIN_SHARE * twins.T @ twins / len(
        twins
    )
    ratios, axes = (
        part[..., : -len(LIKENESS) - 1 : -1] for part in eigh(signal, nuisance + RIDGE * np.eye(len(signal)))
    )
    axes = axes * ratios ** (POWER - 0.5) / np.sqrt(np.sum(ratios ** (2 * POWER)))
    return np.vstack(
        [axes * gains[:, None], -np.mean([values[rows].mean(axis=0) for rows in sets], axis=0) @ axes]
    )
