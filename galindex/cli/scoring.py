"""The commands that measure an index against its labels."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import galindex
from galindex.cli import options
from galindex.cli.options import DEFAULT_INDEX
from galindex.cli.predicting import show_column_scores
from galindex.cli.printing import percent, print_table, report
from galindex.papers import comparison_text
from galindex.progress import log

if TYPE_CHECKING:
    from galindex.evaluation.scores import Evaluation
    from galindex.papers.compare import Comparison

Folds = Annotated[int, Option(metavar="N", help="Folds of the cross-validation.")]
Page = Annotated[
    Path | None,
    Option("--report", "--output", metavar="FILE.html", help="Write a page with charts and pictures too."),
]


@options.taking(options.TABLE, options.LABELLING, options.READING)
def evaluate(
    index: options.IndexFolder = DEFAULT_INDEX,
    k: options.Voters = None,
    folds: Folds = 5,
    column: Annotated[
        str | None, Option(metavar="NAME", help="Score `predict` on this column or condition.")
    ] = None,
    learn_from: options.LearnFrom = None,
    unsupervised: Annotated[bool, Option("--unsupervised", help="Use the labels only to score.")] = False,
    seed: options.Seed = None,
    queries: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Score these images instead, with --labels.")
    ] = None,
    format: options.Format = "table",
    page: Page = None,
    **keywords: Any,
) -> None:
    """Measure precision, recall and type accuracy, or a predicted column.

    By default it cross-validates on the index's labels, and refits the model inside each fold.

    \b
    Examples:
      galindex evaluate --k 20 --report scores.html
      galindex evaluate --column T --report T.html
      galindex evaluate --queries test/ --labels test.csv
    """
    with _opened_for(index, page) as opened:
        scores = opened.evaluate(
            k=k,
            folds=folds,
            column=column,
            learn_from=learn_from,
            unsupervised=unsupervised,
            seed=seed,
            queries=queries or None,
            **keywords,
        )
        _write_notes_and_page(opened, scores, page)
    if column is not None:
        return report(format, scores.to_dict, scores.to_rows, lambda: show_column_scores(scores))
    report(format, scores.to_dict, lambda: _rows(scores), lambda: show_evaluation(scores))


def compare(
    index: options.IndexFolder = DEFAULT_INDEX,
    k: options.K = 20,
    folds: Folds = 5,
    seeds: Annotated[
        int, Option(metavar="N", help="How often to repeat it, with new folds and searches.")
    ] = 3,
    only: Annotated[
        Literal["selectors", "classifiers"] | None,
        Option(metavar="selectors|classifiers", help="Make one table only."),
    ] = None,
    evaluations: Annotated[
        int | None,
        Option(metavar="N", help="The budget of each search. [default: the recipe's, within a limit]"),
    ] = None,
    format: options.Format = "table",
    page: Page = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes to use. [default: all cores]")] = None,
) -> None:
    """Set feature selectors and classifiers side by side.

    All methods get the same folds of the index's labels, and are fitted inside them. It takes some
    minutes, reads no image and changes nothing in the index.

    \b
    Examples:
      galindex compare --report comparison.html
      galindex compare --only classifiers --evaluations 600
    """
    with _opened_for(index, page) as opened:
        scores = opened.compare(
            k=k, folds=folds, seeds=seeds, only=only, evaluations=evaluations, workers=workers
        )
        _write_notes_and_page(opened, scores, page)
    report(format, scores.to_dict, scores.to_rows, lambda: _show_comparison(scores))


def _opened_for(index: Path, page: Path | None) -> "galindex.Index":
    """Fail on a bad --report before the work."""
    if page is None:
        return galindex.open(index)
    from galindex.output.report import check_report_path

    check_report_path(page.expanduser())
    (opened := galindex.open(index)).check_output(page)
    return opened


def _write_notes_and_page(
    opened: "galindex.Index", scores: "Evaluation | Comparison", page: Path | None
) -> None:
    """Before the table is printed, because a reader such as `head` may end the command there."""
    for note in scores.notes:
        log.warning(note)
    if page:
        opened.report(scores, page)
        log.info(f"Wrote {page}.")


def _show_comparison(scores: "Comparison") -> None:
    print(comparison_text.summary(scores))
    for name, table in scores.tables.items():
        print(f"\n{name.capitalize()}: {comparison_text.budget(table)}")
        print_table(*comparison_text.outcome_cells(table))
        print()
        print_table(*comparison_text.difference_cells(table))
    print("\n" + textwrap.fill(comparison_text.HOW_TO_READ, 100))


def show_evaluation(scores: "Evaluation") -> None:
    print(f"{scores.queries:,} queries, k = {scores.k}, {scores.method}")
    beside = {
        "accuracy": f"always the commonest class: {percent(scores.baseline)}",
        "recall": f"the most possible at this k: {percent(scores.recall_ceiling)}",
    }
    print_table(
        ("measure", "value", "95% interval", ""),
        (
            (
                name.replace("_", " "),
                percent(getattr(scores, name)),
                " to ".join(map(percent, scores.intervals[name])),
                beside.get(name),
            )
            for name in scores.measures()
        ),
    )
    print("\nBy true class; the last columns count the types given")
    shown = ("accuracy", "precision", "recall")
    print_table(
        ("class", "count", "accuracy", f"precision@{scores.k}", f"recall@{scores.k}", *scores.classes),
        (
            (
                name,
                of["count"],
                *(percent(of[key]) for key in shown),
                *scores.confusion[scores.classes.index(name)],
            )
            for name, of in scores.per_class.items()
        ),
    )
    for title, quarters in (("radius (px)", scores.by_size), ("signal-to-noise", scores.by_snr)):
        if quarters:
            cells = (f"{q['from']:.0f} to {q['to']:.0f}: {percent(q['accuracy'])}" for q in quarters)
            print("\n" * (quarters is scores.by_size) + f"Accuracy by {title}: {'; '.join(cells)}")


def _rows(scores: "Evaluation") -> list[dict[str, Any]]:
    overall = {"class": "all", "count": scores.queries} | scores.measures()
    return [overall, *({"class": name} | values for name, values in scores.per_class.items())]
