"""A third teacher: kernel ridge regression on one set's unaltered images, which hold more than copies."""

import numpy as np
from scipy.linalg import inv

from galindex.model.rbf import rbf_kernel
from tools.training.answers import ATTRIBUTES, QUESTIONS, VOTED, VOTES, ZOO_CLASSES
from tools.training.lessons import Lessons

KERNEL_WIDTH, MOST_ROWS = 0.3, 10_000
# The set, the question that marks its labelled galaxies, the ridge, and the quantities to learn.
COURSES = (
    ("efigi", "Inclination>=0.5", 0.12, ("T", *ATTRIBUTES)),
    ("zoo", "Class1.1", 0.3, VOTES),
    ("zoo", "zoo_round", 0.3, [f"zoo_{name}" for name in ZOO_CLASSES]),
)


def quantity_of(question: str) -> str:
    """What it asks about: `T` for `T>=3`, and the vote for an event."""
    return VOTED[question][0] if question in VOTED else question.partition(">=")[0]


def kernel_scores(lessons: Lessons, guesses: np.ndarray) -> np.ndarray:
    """For each galaxy and question, from the other galaxies alone, or NaN. `guesses` fill in the gaps."""
    answers = np.where(np.isnan(lessons.truths), guesses, lessons.truths)
    scores, rng = np.full_like(answers, np.nan), np.random.default_rng(lessons.seed)
    for survey, mark, ridge, quantities in COURSES:
        rows = np.flatnonzero(lessons.is_original & (lessons.survey == survey))
        galaxies, points = lessons.galaxy[rows], lessons.descriptors[rows]
        known = rng.permutation(np.flatnonzero(np.isfinite(lessons.truths[galaxies, QUESTIONS.index(mark)])))[
            :MOST_ROWS
        ]
        asks = np.array([[quantity_of(question) == one for one in quantities] for question in QUESTIONS])
        summed = asks & ~np.isin(QUESTIONS, [*VOTED])[:, None]
        values = np.nan_to_num(answers[galaxies[known]]) @ summed.astype(np.float32)
        values = (values - values.mean(axis=0)) / values.std(axis=0)
        kernel = rbf_kernel(points, points[known], KERNEL_WIDTH / float(points.var(axis=0).sum())).astype(
            np.float32
        )
        inverse = inv(kernel[known] + np.diag(np.full(len(known), ridge, np.float32)))
        found = kernel @ (weights := inverse @ values)
        found[known] = values - weights / inverse.diagonal()[:, None]  # as if each had been left out
        scores[np.ix_(galaxies, asks.any(axis=1))] = found @ asks[asks.any(axis=1)].T
    return scores
