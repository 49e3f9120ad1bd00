"""From log odds to probabilities that hold: the teachers' as targets, and the student's as traits."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from galindex.features.traits import KINDS, STAGES
from tools.training.answers import QUESTIONS, VOTED
from tools.training.kernel_teacher import kernel_scores
from tools.training.lessons import Lessons

ORIGINAL_WEIGHT = 6  # beside an altered copy's 1
# The share of a target that is people's own answer. More would let the network learn its galaxies by heart.
EXPERTS_SHARE, VOLUNTEERS_SHARE = 0.15, 0.3
# Each answer of the shipped network, in the order of the family `traits`, and the question that it answers.
ANSWERS = {
    **{f"T>={stage}": f"T>={stage}" for stage in STAGES},
    **{
        "smooth": "smooth",
        "edge_on": "edge_on",
        "spiral": "spiral",
        "bar": "Bar_Length>=0.5",
        "ring": "Ring>=0.5",
    },
    **{
        "dust": "Visible_Dust>=0.75",
        "merger": "merger",
        "irregular": "T>=10",
        "inclined": "Inclination>=1.0",
    },
    **{
        "perturbed": "Perturbation>=0.5",
        "voted_ring": "voted_ring",
        "round": "zoo_round",
        "cigar": "zoo_cigar",
    },
}


def taught_answers(lessons: Lessons, opinions: list[np.ndarray]) -> np.ndarray:
    """For each galaxy, the teachers' joint probabilities, from all its images and copies."""
    weights = lessons.is_real * np.where(lessons.is_original, ORIGINAL_WEIGHT, 1)
    totals = np.bincount(lessons.galaxy, weights, len(lessons.galaxies))
    means = np.zeros((len(opinions), *lessons.truths.shape))
    for mean, scores in zip(means, opinions, strict=True):
        np.add.at(mean, lessons.galaxy, scores * (weights / totals[lessons.galaxy].clip(1))[:, None])
    taught = _joined(lessons, means, lessons.truths.copy(), totals > 0)
    return _joined(lessons, np.array([*means, kernel_scores(lessons, taught)]), taught, totals > 0)


def _joined(lessons: Lessons, scores: np.ndarray, chances: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """`chances`, overwritten wherever every teacher has one of the `scores`."""
    for column, question in enumerate(QUESTIONS):
        own = scores[:, :, column].T
        is_scored = is_seen & np.isfinite(own).all(axis=1)
        if is_scored.any() and question not in (*KINDS, "pair"):
            rows = is_scored & _population(lessons, question)
            slopes, bias = _logistic(own[rows], lessons.truths[rows, column])
            chances[is_scored, column] = expit(own[is_scored] @ slopes + bias)
    return chances


def student_targets(lessons: Lessons, taught: np.ndarray) -> np.ndarray:
    shares = [EXPERTS_SHARE if ">=" in question else VOLUNTEERS_SHARE for question in QUESTIONS]
    return taught + np.nan_to_num(lessons.truths - taught) * np.array(shares, np.float32)


def calibrated_answers(
    lessons: Lessons, hidden: np.ndarray, last_layer: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """The layer from `hidden` to `ANSWERS`. It undoes the bias of training on altered and picked galaxies."""
    layer = np.zeros((hidden.shape[1] + 1, len(ANSWERS)))
    for place, question in enumerate(ANSWERS.values()):
        column = QUESTIONS.index(question)
        layer[-len(last_layer) :, place] = last_layer[:, column]
        rows = lessons.is_original & _population(lessons, question)[lessons.galaxy]
        scores = hidden[rows] @ layer[:-1, place, None] + layer[-1, place]
        (slope,), bias = _logistic(scores, targets[lessons.galaxy[rows], column])
        layer[:, place] *= slope
        layer[-1, place] += bias
    return layer


def _population(lessons: Lessons, question: str) -> np.ndarray:
    """The galaxies on which the probability is to hold. Most of the Zoo's were picked as clear cases."""
    is_asked = np.isfinite(lessons.truths[:, QUESTIONS.index(question)])
    return is_asked & lessons.is_unselected if question in VOTED else is_asked


def _logistic(scores: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, float]:
    """A logistic regression on answers between 0 and 1."""
    both = np.vstack([scores, scores]), np.repeat([1, 0], len(scores)), np.concatenate([chances, 1 - chances])
    fitted = LogisticRegression(max_iter=300).fit(*both)
    return fitted.coef_[0], fitted.intercept_[0]
