"""The commands that look over the whole collection."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import galindex
from galindex.cli import options
from galindex.cli.options import DEFAULT_INDEX
from galindex.cli.printing import print_table, report

if TYPE_CHECKING:
    from galindex.results import Findings, Outliers

HEADERS = {
    "odd": ("mean distance", "nearest"),
    "duplicate": ("distance", "twin"),
    "mislabelled": ("votes against", "such as"),
}


def outliers(
    index: options.IndexFolder = DEFAULT_INDEX,
    kind: Annotated[
        Literal["odd", "duplicate", "mislabelled"] | None,
        Option(metavar="odd|duplicate|mislabelled", help="Look for one kind. [default: all]"),
    ] = None,
    count: Annotated[int, Option(metavar="N", help="The most to list of each kind.")] = 20,
    k: Annotated[int, Option("--k", metavar="N", help="How many neighbours vote on a label.")] = 20,
    latest: Annotated[bool, Option("--latest", help="Judge only the galaxies of the last ingest.")] = False,
    where: Annotated[str | None, Option(metavar="FILTER", help="Judge only galaxies that pass.")] = None,
    format: options.Format = "table",
    output: options.SheetOutput = None,
) -> None:
    """List the oddest galaxies, near-duplicates and doubtful labels.

    \b
    Example:
      galindex outliers --latest --output tonight.png
    """
    with galindex.open(index) as opened:
        options.check_output(opened, output)
        found = opened.outliers(kind=kind, count=count, k=k, latest=latest, where=where)
        if output:
            opened.save(found, output)
    report(format, found.to_dict, found.to_rows, lambda: _show(found, [kind] if kind else [*HEADERS]))


def _show(found: "Outliers", kinds: list[str]) -> None:
    for number, kind in enumerate(kinds):
        listed, (score, other) = getattr(found, kind), HEADERS[kind]
        print("\n" * bool(number) + found.TITLES[kind] + _tally(listed))
        if listed:
            print_table(
                ("id", "label", "voted type", score, other, "flags"),
                (
                    (o.id, o.label, o.suggested, o.score, o.other.id, ",".join(o.quality.flags))
                    for o in listed
                ),
            )


def _tally(listed: "Findings") -> str:
    if not listed.checked:
        return ": too few to check"
    return f": {len(listed):,} of {listed.total:,}" if listed else ": none"


def serve(
    index: options.IndexFolder = DEFAULT_INDEX,
    port: Annotated[int, Option(metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="The address to listen on; by default only this computer.")
    ] = "127.0.0.1",
) -> None:
    """Search, refine and browse in a web page.

    \b
    Example:
      galindex serve --port 8000
    """
    galindex.serve(index, port=port, host=host)
