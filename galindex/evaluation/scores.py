"""Precision, recall and accuracy from what each query retrieved."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from galindex.model.intervals import wilson_interval

MEASURES = ("accuracy", "balanced_accuracy", "precision", "recall", "mean_average_precision")
RESAMPLES = 400
MISTAKES_KEPT = 24
SHOWN_NEIGHBOURS = 5


class Retrieved(NamedTuple):
    """One row per query. Classes are numbers.

    Attributes:
        neighbours: The classes of its k nearest, nearest first.
        relevant: How many galaxies of its class it could have found.
        queries, rows: Which galaxy it is, and which its neighbours are, as positions in a list of ids.
    """

    truth: np.ndarray
    predicted: np.ndarray
    neighbours: np.ndarray
    relevant: np.ndarray
    queries: np.ndarray
    rows: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Retrieved"]) -> "Retrieved":
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Evaluation:
    """Scores from 0 to 1, as means over the queries. `docs/commands.md` defines each.

    Attributes:
        intervals: At 95%: Wilson's for accuracy, and a bootstrap over the queries for the others. They
            cover the choice of queries, not that of the training set.
        confusion: Counts, with the true class by row and the voted one by column, in the order of `classes`.
        by_size, by_snr: Accuracy in quarters of the queries' half-light radius and signal-to-noise ratio.
        mistakes: The most confident wrong votes.
        previews: Small JPEGs, by id, of the mistaken queries that are not in the index.
    """

    method: str
    k: int
    queries: int
    precision: float
    recall: float
    recall_ceiling: float
    mean_average_precision: float
    accuracy: float
    balanced_accuracy: float
    baseline: float
    intervals: dict[str, tuple[float, float]]
    classes: list[str]
    per_class: dict[str, dict[str, float]]
    confusion: list[list[int]]
    precision_by_k: list[float] = field(repr=False)
    recall_by_k: list[float] = field(repr=False)
    by_size: list[dict[str, float]] = field(repr=False)
    by_snr: list[dict[str, float]] = field(repr=False)
    mistakes: list[dict[str, Any]] = field(repr=False)
    notes: list[str]
    previews: dict[str, bytes] = field(repr=False)

    def measures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in MEASURES}

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in dataclasses.asdict(self).items() if name != "previews"}


def headline(found: Retrieved) -> dict[str, float]:
    """Accuracy, balanced accuracy, precision and recall."""
    return _means(_per_query(found), found.truth)


def score(
    found: Retrieved,
    classes: Sequence[str],
    ids: Sequence[str],
    quality: np.ndarray,
    *,
    method: str,
    notes: list[str],
) -> Evaluation:
    """`quality` holds the radius and signal-to-noise ratio of each galaxy in `ids`, NaN where unknown."""
    values, k = _per_query(found), found.neighbours.shape[1]
    hits = (found.neighbours == found.truth[:, None]).cumsum(axis=1)
    relevant = np.maximum(found.relevant, 1)
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(confusion, (found.truth, found.predicted), 1)
    return Evaluation(
        method=method,
        k=k,
        queries=len(hits),
        **_means(values, found.truth),
        recall_ceiling=float(np.mean(np.minimum(k, found.relevant) / relevant)),
        baseline=float(np.bincount(found.truth).max() / len(hits)),
        intervals=_intervals(values, found.truth),
        classes=list(classes),
        per_class={
            classes[number]: {"count": int(confusion[number].sum())}
            | {name: float(value[found.truth == number].mean()) for name, value in values.items()}
            for number in np.unique(found.truth)
        },
        confusion=confusion.tolist(),
        precision_by_k=(hits / np.arange(1, k + 1)).mean(axis=0).tolist(),
        recall_by_k=(hits / relevant[:, None]).mean(axis=0).tolist(),
        by_size=_by_quarter(quality[found.queries, 0], values["accuracy"]),
        by_snr=_by_quarter(quality[found.queries, 1], values["accuracy"]),
        mistakes=_mistakes(found, classes, ids),
        notes=notes,
        previews={},
    )


def _per_query(found: Retrieved) -> dict[str, np.ndarray]:
    same = found.neighbours == found.truth[:, None]
    k, relevant = same.shape[1], np.maximum(found.relevant, 1)
    precision_at_hits = same * same.cumsum(axis=1) / np.arange(1, k + 1)
    return {
        "accuracy": (found.predicted == found.truth).astype(float),
        "precision": same.mean(axis=1),
        "recall": same.sum(axis=1) / relevant,
        "mean_average_precision": precision_at_hits.sum(axis=1) / np.minimum(k, relevant),
    }


def _means(values: dict[str, np.ndarray], truth: np.ndarray) -> dict[str, float]:
    counts, right = np.bincount(truth), np.bincount(truth, values["accuracy"])
    balanced = float(np.mean(right[counts > 0] / counts[counts > 0]))
    return {name: float(value.mean()) for name, value in values.items()} | {"balanced_accuracy": balanced}


def _intervals(values: dict[str, np.ndarray], truth: np.ndarray) -> dict[str, tuple[float, float]]:
    rng, count, draws = np.random.default_rng(0), len(truth), []
    for _ in range(RESAMPLES):
        again = rng.integers(count, size=count)
        draws.append(_means({name: value[again] for name, value in values.items()}, truth[again]))
    ends = {name: np.quantile([draw[name] for draw in draws], (0.025, 0.975)) for name in draws[0]}
    ends["accuracy"] = np.array(wilson_interval(values["accuracy"].mean(), count))
    return {name: (float(low), float(high)) for name, (low, high) in ends.items()}


def _by_quarter(measure: np.ndarray, correct: np.ndarray) -> list[dict[str, float]]:
    known = np.flatnonzero(np.isfinite(measure))
    return [
        {
            "from": float(measure[part].min()),
            "to": float(measure[part].max()),
            "count": len(part),
            "accuracy": float(correct[part].mean()),
        }
        for part in np.array_split(known[np.argsort(measure[known], kind="stable")], 4)
        if len(part)
    ]


def _mistakes(found: Retrieved, classes: Sequence[str], ids: Sequence[str]) -> list[dict[str, Any]]:
    confidence = (found.neighbours == found.predicted[:, None]).mean(axis=1)
    wrong = np.flatnonzero(found.predicted != found.truth)
    return [
        {
            "id": ids[found.queries[query]],
            "label": classes[found.truth[query]],
            "type": classes[found.predicted[query]],
            "confidence": float(confidence[query]),
            "neighbours": [ids[row] for row in found.rows[query, :SHOWN_NEIGHBOURS]],
            "neighbour_labels": [classes[number] for number in found.neighbours[query, :SHOWN_NEIGHBOURS]],
        }
        for query in wrong[np.argsort(-confidence[wrong], kind="stable")][:MISTAKES_KEPT]
    ]
