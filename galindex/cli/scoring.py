"""The commands that measure an index against its labels."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import galindex
from galindex.cli import options
from galindex.cli.options import DEFAULT_INDEX, input_options
from galindex.cli.printing import percent, print_table, report
from galindex.progress import log

if TYPE_CHECKING:
    from galindex.evaluating.scores import Evaluation

MEASURES = ("accuracy", "balanced_accuracy", "precision", "recall", "mean_average_precision")


def evaluate(
    index: options.IndexFolder = DEFAULT_INDEX,
    k: options.K = 20,
    folds: Annotated[int, Option(help="Folds of the cross-validation.")] = 5,
    unsupervised: Annotated[bool, Option("--unsupervised", help="Use the labels only to score.")] = False,
    seed: options.Seed = None,
    queries: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Score these images instead, with --labels.")
    ] = None,
    labels: options.Labels = None,
    id_column: options.IdColumn = None,
    label_column: options.LabelColumn = None,
    labels_from_folders: options.LabelsFromFolders = False,
    format: options.Format = "table",
    hdu: options.Hdu = None,
    bands: options.Bands = None,
    workers: options.Workers = None,
) -> None:
    """Measure precision, recall and type accuracy.

    By default it cross-validates on the index's labels, and refits the model inside each fold.

    \b
    Examples:
      galindex evaluate --k 20
      galindex evaluate --queries test/ --labels test.csv
    """
    reading = input_options(locals())
    with galindex.open(index) as opened:
        scores = opened.evaluate(
            k=k, folds=folds, unsupervised=unsupervised, seed=seed, queries=queries or None, **reading
        )
    for note in scores.notes:
        log.warning(note)
    report(format, scores.to_dict, lambda: _rows(scores), lambda: show_evaluation(scores))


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
            for name in MEASURES
        ),
    )
    print("\nBy true class; the last columns count the types given")
    shown = ("accuracy", "precision", "recall")
    print_table(
        ("class", "count", *shown, *scores.classes),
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
    overall = {"class": "all", "count": scores.queries} | {name: getattr(scores, name) for name in MEASURES}
    return [overall, *({"class": name} | values for name, values in scores.per_class.items())]
