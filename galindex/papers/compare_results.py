"""What `compare` returns: each method's scores, and which differences are more than noise."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from galindex.evaluation.scores import Evaluation
from galindex.papers.compare_noise import LEVEL, holm, paired_test

MEASURES = ("accuracy", "balanced_accuracy", "precision", "recall")


@dataclass(frozen=True)
class Outcome:
    """One method on one set of features. Scores run from 0 to 1; all figures are means over the runs.

    Attributes:
        precision, recall: Of the k nearest in the features kept, whichever classifier gives the type.
        runs: Each measure in each run, in the same order for every method.
        offered, kept: Numbers of features.
        kept_share: For each stored feature, the share of runs that kept it.
        convergence: The search's best fitness after each iteration, on training rows.
        evaluation: The first seed's runs in detail. Each image is a query in them once.
    """

    method: str
    features: str
    accuracy: float
    balanced_accuracy: float
    precision: float
    recall: float
    offered: int
    kept: float
    cpu_seconds: float
    runs: dict[str, list[float]] = field(repr=False)
    kept_share: list[float] = field(repr=False)
    convergence: list[float] = field(repr=False)
    evaluation: Evaluation = field(repr=False)

    def spread(self, measure: str) -> float:
        """The standard deviation between runs."""
        return float(np.std(self.runs[measure], ddof=1))

    def to_row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"method": self.method, "features": self.features}
        for measure in MEASURES:
            row |= {measure: getattr(self, measure), f"{measure}_spread": self.spread(measure)}
        return row | {"offered": self.offered, "kept": self.kept, "cpu_seconds": self.cpu_seconds}


@dataclass(frozen=True)
class Difference:
    """`first` minus `second` in one measure.

    Attributes:
        margin: Half the width of the 95% interval of this difference, taken alone.
        p_value: Raised to allow for the table's other differences in this measure.
    """

    first: str
    second: str
    measure: str
    difference: float
    margin: float
    p_value: float
    within_noise: bool


@dataclass(frozen=True)
class Table:
    """Methods that had the same folds and budget, and the differences between them that were tested."""

    outcomes: list[Outcome]
    differences: list[Difference]
    evaluations: int
    search_rows: int


@dataclass(frozen=True)
class Comparison:
    """`tables` holds "selectors", "classifiers" or both. `baseline` is the commonest class's share."""

    queries: int
    k: int
    folds: int
    seeds: int
    baseline: float
    recall_ceiling: float
    features: list[str] = field(repr=False)
    tables: dict[str, Table]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the details that only the report shows."""
        whole = dataclasses.asdict(self)
        for name, table in self.tables.items():
            whole["tables"][name]["outcomes"] = [
                outcome.to_row()
                | {key: getattr(outcome, key) for key in ("runs", "kept_share", "convergence")}
                for outcome in table.outcomes
            ]
        return whole

    def to_rows(self) -> list[dict[str, Any]]:
        return [{"table": name} | of.to_row() for name, table in self.tables.items() for of in table.outcomes]


def differences(
    pairs: Sequence[tuple[Outcome, Outcome]], measures: Sequence[str], folds: int
) -> list[Difference]:
    """Test each pair in each measure. A method's name gains its features where the two differ in them."""
    found, queries = [], pairs[0][0].evaluation.queries // folds
    for measure in measures:
        gaps = [np.subtract(first.runs[measure], second.runs[measure]) for first, second in pairs]
        margins, p_values = zip(*(paired_test(gap, folds, queries) for gap in gaps), strict=True)
        for pair, gap, margin, p_value in zip(pairs, gaps, margins, holm(p_values), strict=True):
            same = pair[0].features == pair[1].features
            first, second = (of.method if same else f"{of.method} on {of.features}" for of in pair)
            found.append(
                Difference(first, second, measure, float(gap.mean()), margin, p_value, p_value >= LEVEL)
            )
    return found
