"""How good the predictions of one column are, each made by a fit that did not see its galaxy."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from galindex.model.learners import area_under_curve
from galindex.parallel.apart import apart_from_faiss
from galindex.prediction.predictor import Predictor
from galindex.results import Tabular

BINS = 10
CUTS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class ColumnEvaluation(Tabular):
    """`docs/predicting.md` defines the scores. Those of another `kind` of column are None or empty.

    Attributes:
        kind: "number", "flag" or "class".
        by_size: The main scores in quarters of the half-light radius.
        calibration: Ten equally full bins, each with its mean `probability` and its `frequency`.
        cuts: The `purity` and `completeness` of those at or above each `cut`; for classes, of each `class`.
        truths, predictions: For each galaxy; a prediction is a value and two ends, or the probabilities.
    """

    column: str
    kind: str
    method: str
    count: int
    by_size: list[dict[str, Any]] = field(repr=False)
    notes: list[str] = field(repr=False)
    truths: np.ndarray = field(repr=False)
    predictions: np.ndarray = field(repr=False)
    rms: float | None = None
    bias: float | None = None
    coverage: float | None = None
    width: float | None = None
    spread: float | None = None
    auc: float | None = None
    accuracy: float | None = None
    calibration_error: float | None = None
    calibration: list[dict[str, Any]] = field(default_factory=list, repr=False)
    cuts: list[dict[str, Any]] = field(default_factory=list, repr=False)

    def measures(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, np.ndarray)}

    def to_rows(self) -> list[dict[str, Any]]:
        shared = {"column": self.column, "count": self.count} | self.measures()
        return [shared | cut for cut in self.cuts] or [shared]


def score_column(predictor: Predictor, folds: int) -> ColumnEvaluation:
    [target], [found] = predictor.targets, predictor.for_own
    truths, radii, known = target.values[predictor.rows], predictor.quality[:, 0], len(target.known)
    measure = _of_numbers if target.kind == "number" else _of_chances
    sized = np.argsort(radii, kind="stable")[: np.isfinite(radii).sum()]
    by_size = [
        {"from": float(radii[part].min()), "to": float(radii[part].max()), "count": len(part)}
        | measure(truths[part], found[part])
        for part in np.array_split(sized, 4)
        if len(part)
    ]
    notes = [f"A random {len(truths):,} of the {known:,} galaxies with a value were used."] * (
        known > len(truths)
    )
    method = f"{folds}-fold cross-validation"
    scores = ColumnEvaluation(
        target.name, target.kind, method, len(truths), by_size, notes, truths, found, **measure(truths, found)
    )
    if target.kind == "number":
        return scores
    cuts = [
        ({"class": name} if target.kind == "class" else {}) | _at_cut(truths == place, found[:, place], cut)
        for place, name in [*enumerate(target.classes)][target.kind == "flag" :]
        for cut in CUTS
    ]
    return dataclasses.replace(scores, cuts=cuts, calibration=calibration_bins(*_claims(truths, found)))


def calibration_bins(truths: np.ndarray, chances: np.ndarray) -> list[dict[str, Any]]:
    parts = [part for part in np.array_split(np.argsort(chances, kind="stable"), BINS) if len(part)]
    return [
        {
            "probability": float(chances[part].mean()),
            "frequency": float(truths[part].mean()),
            "count": len(part),
        }
        for part in parts
    ]


def calibration_error(truths: np.ndarray, chances: np.ndarray) -> float:
    """The mean gap between probability and frequency, over ten equally full bins."""
    return float(
        np.mean([abs(one["probability"] - one["frequency"]) for one in calibration_bins(truths, chances)])
    )


def _of_numbers(truths: np.ndarray, found: np.ndarray) -> dict[str, Any]:
    value, low, high = found.T
    scores = {
        "rms": np.sqrt(np.mean((value - truths) ** 2)),
        "bias": np.mean(value - truths),
        "coverage": np.mean((low <= truths) & (truths <= high)),
        "width": np.median(high - low),
        "spread": truths.std(),
    }
    return {name: float(score) for name, score in scores.items()}


def _of_chances(truths: np.ndarray, found: np.ndarray) -> dict[str, Any]:
    present = np.unique(truths).astype(int)
    areas = [
        apart_from_faiss(area_under_curve, truths == place, found[:, place])
        for place in present
        if len(present) > 1
    ]
    return {
        "auc": float(np.mean(areas)) if areas else None,
        "accuracy": float(np.mean(found.argmax(axis=1) == truths)),
        "calibration_error": calibration_error(*_claims(truths, found)),
    }


def _claims(truths: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of two classes, the second's probability; of more, the likeliest one's."""
    return (
        (truths == 1, found[:, 1])
        if found.shape[1] == 2
        else (found.argmax(axis=1) == truths, found.max(axis=1))
    )


def _at_cut(truths: np.ndarray, chances: np.ndarray, cut: float) -> dict[str, Any]:
    chosen = chances >= cut
    purity, completeness = (
        float(part.mean()) if len(part) else None for part in (truths[chosen], chosen[truths])
    )
    return {"cut": cut, "selected": int(chosen.sum()), "purity": purity, "completeness": completeness}
