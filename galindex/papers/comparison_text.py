"""A comparison's tables in words, the same for the terminal and the report."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from galindex.papers.compare_results import Comparison, Difference, Table

Cells = tuple[list[str], list[list[str]]]

HOW_TO_READ = (
    "Scores are means over the runs ± their standard deviation, and time is CPU seconds per run. "
    "Precision and recall are those of the k nearest in the features kept. "
    "Differences are in points ± their 95% margin, by a paired t-test that allows for overlapping "
    "training sets; each verdict also allows for the other tests in its column."
)


def summary(comparison: "Comparison") -> str:
    seeds = f"{comparison.seeds} seed{'s' * (comparison.seeds > 1)}"
    return (
        f"{comparison.queries:,} queries, k = {comparison.k}, {comparison.folds} folds, {seeds}. "
        f"Always the commonest class: {comparison.baseline:.1%}. "
        f"The most recall possible: {comparison.recall_ceiling:.1%}."
    )


def budget(table: "Table") -> str:
    return f"each search has {table.evaluations:,} evaluations on {table.search_rows:,} training rows"


def outcome_cells(table: "Table") -> Cells:
    measures = [*table.outcomes[0].runs]
    rows = [
        [
            of.method,
            f"{of.features} ({of.offered})",
            *(f"{100 * getattr(of, name):.1f} ± {of.spread(name):.1%}" for name in measures),
            f"{of.kept:.1f}",
            f"{of.cpu_seconds:.2f}",
        ]
        for of in table.outcomes
    ]
    return ["method", "features", *map(_heading, measures), "kept", "time"], rows


def difference_cells(table: "Table") -> Cells:
    rows: dict[str, list[str]] = {}
    for gap in table.differences:
        rows.setdefault(f"{gap.first} minus {gap.second}", []).append(_verdict(gap))
    measures = dict.fromkeys(gap.measure for gap in table.differences)
    return ["difference", *map(_heading, measures)], [[pair, *cells] for pair, cells in rows.items()]


def _heading(measure: str) -> str:
    return measure.replace("_", " ")


def _verdict(gap: "Difference") -> str:
    verdict = "within noise" if gap.within_noise else "better" if gap.difference > 0 else "worse"
    return f"{100 * gap.difference:+.1f} ± {100 * gap.margin:.1f} {verdict}"
