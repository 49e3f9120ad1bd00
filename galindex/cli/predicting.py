"""The command that predicts columns, and how its scores are shown."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import galindex
from galindex.cli import options
from galindex.cli.options import DEFAULT_INDEX
from galindex.cli.printing import note_written, percent, print_table, printable, report, shown_rows

if TYPE_CHECKING:
    from galindex.evaluation.column_scores import ColumnEvaluation
    from galindex.prediction.predictions import Predictions

SHARES = ("coverage", "accuracy", "purity", "completeness")


@options.taking(options.TABLE, options.READING)
def predict(
    column: Annotated[
        list[str], Option(metavar="NAME", help="A stored column, or a condition; may be repeated.")
    ],
    sources: options.Sources = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    ids: options.Ids = None,
    where: Annotated[
        str | None, Option(metavar="FILTER", help="Only the indexed galaxies that pass.")
    ] = None,
    learn_from: options.LearnFrom = None,
    vectors: Annotated[
        str | None, Option(metavar="FILE.npy", help="Predict for these embeddings of your own.")
    ] = None,
    format: options.Format = "table",
    output: options.Output = None,
    **keywords: Any,
) -> None:
    """Give a column for every galaxy, with intervals or probabilities.

    It learns from the indexed galaxies that have a value. With no source it predicts all the indexed ones,
    each without its own value. `galindex ingest --labels TABLE` adds values to an index, and
    `galindex evaluate --column NAME` tells how good the predictions are.

    \b
    Examples:
      galindex predict --column T --column "Bar_Length >= 0.5" --output predicted.fits
      galindex predict tonight/ --column redshift
    """
    with galindex.open(index) as opened:
        options.check_output(opened, output, keywords["labels"], vectors, *sources or (), pictured=False)
        found = opened.predict(
            sources or None,
            column=column,
            ids=ids or None,
            where=where,
            learn_from=learn_from,
            vectors=vectors,
            **keywords,
        )
        if output:
            opened.save(found, output)
    report(format, found.to_rows, found.to_columns, lambda: _show(found, shown_rows(output)))
    note_written(output, len(found))


def _show(found: "Predictions", most: int | None) -> None:
    print_table([*found.columns], ([*row.values()] for row in found[:most]))


def show_column_scores(scores: "ColumnEvaluation") -> None:
    print(printable(f"{scores.column}: {scores.count:,} galaxies, {scores.method}"))
    overall = {"from": None, "to": None, "count": scores.count} | scores.measures()
    names = [name for name in overall if name not in ("from", "to")]
    rows = (
        (
            f"{one['from']:.1f} to {one['to']:.1f}" if one["to"] else "all",
            *(_cell(one, name) for name in names),
        )
        for one in (overall, *scores.by_size)
    )
    print_table(["radius (px)", *(name.replace("_", " ") for name in names)], rows)
    if scores.cuts:
        print("\nThe galaxies whose probability is at least the cut")
        print_table([*scores.cuts[0]], ([_cell(cut, name) for name in cut] for cut in scores.cuts))


def _cell(values: dict[str, Any], name: str) -> Any:
    return percent(values[name]) if name in SHARES else values[name]
