"""The commands that answer queries."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import galindex
from galindex.cli import options
from galindex.cli.options import DEFAULT_INDEX
from galindex.cli.printing import (
    holding,
    note_written,
    percent,
    print_table,
    printable,
    report,
    shown_rows,
    tenths,
)
from galindex.errors import GalindexError
from galindex.inputs.skipped import NothingUsableError
from galindex.progress import log

if TYPE_CHECKING:
    from galindex.library.index import Index
    from galindex.results import Classification, SearchResult


@options.taking(options.SERVICE, options.SEARCHING, options.TABLE, options.READING)
def search(
    sources: options.Sources = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    ids: options.Ids = None,
    ra: Annotated[
        str | None,
        Option(metavar="ANGLE", help="With --dec, the indexed galaxy there, or --survey's cutout."),
    ] = None,
    dec: Annotated[str | None, Option(metavar="ANGLE", help="Degrees, or sexagesimal.")] = None,
    radius: Annotated[
        float | None, Option(metavar="ARCSEC", help="How near the position it must be. [default: 10]")
    ] = None,
    format: options.Format = "table",
    output: options.SheetOutput = None,
    **keywords: Any,
) -> None:
    """List the nearest galaxies, and their vote on the type.

    With no query it reads paths or ids from standard input, and asks on a terminal.

    \b
    Examples:
      galindex search new.jpg --k 20
      galindex search --id PGC0000212 --where "redshift < 0.1" --output similar.vot
      galindex search --like ring1.jpg --like ring2.jpg --unlike PGC0000212 --output rings.png
      galindex search --trait ring --trait bar
      galindex search --ra 185.7288 --dec 15.8223 --survey legacy --fov 400
    """
    place: dict[str, Any] = {"ra": ra, "dec": dec, "radius": radius} | {
        name: keywords.pop(name) for name in options.SERVICE
    }
    with galindex.open(index) as opened:
        options.check_output(opened, output, keywords["labels"], *sources or ())
        if (k := keywords["k"]) is not None and k > len(opened):
            log.warning(f"k is {k:,}, but the index holds only {holding(opened.info())}.")
        for name in sources or ():
            if not os.path.exists(name) and name in opened:
                raise GalindexError(f"{name} is an id in the index, not a file; search with --id {name}")

        search_many: Callable[..., list[SearchResult]] = partial(opened.search_many, **keywords)

        def present(results: "Sequence[SearchResult]") -> None:
            if output:
                opened.save(results, output)
            _report(format, results, lambda: _show_results(results))

        if any(value is not None for name, value in place.items() if name != "radius"):
            placed = opened.search(**place, **keywords)
            present([*(search_many(sources, ids=ids or ()) if sources or ids else ()), placed])
        elif radius is not None:
            raise GalindexError("--radius needs --ra and --dec; to limit the neighbours, use --max-distance")
        elif sources or ids or keywords["like"] or keywords["trait"]:
            present(search_many(sources, ids=ids or ()))
        elif sys.stdin.isatty():
            while line := _ask():
                try:
                    if results := _answer_lines(opened, [line], search_many):
                        present(results)
                except GalindexError as error:
                    log.warning(f"Error: {error}")
        elif lines := [line.strip() for line in sys.stdin if line.strip()]:
            if not (results := _answer_lines(opened, lines, search_many)):
                raise GalindexError(
                    "no usable query; give the path of an image or an indexed id on each line"
                )
            present(results)
        else:
            raise GalindexError(
                "no query: name an image, --id, --like or --trait, or pipe in paths or ids, one per line"
            )


@options.taking(options.TABLE, options.READING)
def classify(
    sources: options.Sources = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    k: options.Voters = None,
    format: options.Format = "table",
    output: options.SheetOutput = None,
    **keywords: Any,
) -> None:
    """Give each image a type, and a probability for each class.

    With no source it types the indexed galaxies that have no label. The type is the neighbours' vote, and
    confidence is its share of the votes. The probabilities are calibrated on your labels.

    \b
    Examples:
      galindex classify tonight/ --output types.csv
      galindex classify --output types.png
    """
    with galindex.open(index) as opened:
        options.check_output(opened, output, keywords["labels"], *sources or ())
        results = opened.classify(sources or None, k=k, **keywords)
        if output:
            opened.save(results, output)
    if results and not any(result.votes for result in results):
        log.warning(
            "The index has no labels to vote with. Give some with `galindex label`, `galindex serve` "
            "or `galindex ingest --labels TABLE`."
        )
    _report(format, results, lambda: show_types(results[: shown_rows(output)]))
    note_written(output, len(results))


def show_types(results: "Sequence[Classification]") -> None:
    rows = (
        (
            result.query,
            result.type or "-",
            percent(result.confidence, 0),
            percent(result.probability, 0),
            None if result.votes else result.trait_class,
            _remarks(result),
        )
        for result in results
    )
    print_table(("query", "type", "confidence", "probability", "trait_class", "remarks"), rows)


def show_result(result: "SearchResult") -> None:
    print(printable(f"{result.query}: {result.verdict}"))
    if result.quality.radius is not None and result.quality.snr is not None:
        print(f"Half-light radius {result.quality.radius:.1f} px, signal-to-noise {result.quality.snr:.0f}")
    if remarks := _remarks(result):
        print(f"Note: {remarks}")
    if not result.neighbours:
        print("No galaxy matches.")
        return
    print_table(
        ("rank", "id", "score", "distance", "label", "trait_class", "radius", "S/N", "flags"),
        (
            (
                rank,
                n.id,
                n.score,
                n.distance,
                n.label,
                None if n.label else n.trait_class,
                tenths(n.quality.radius),
                tenths(n.quality.snr),
                ",".join(n.quality.flags),
            )
            for rank, n in enumerate(result.neighbours, 1)
        ),
    )
    if result.neighbours[0].alike is not None:
        print("\nIn brackets, the query and then the neighbour, in spreads from the collection's mean.")
        for neighbour in result.neighbours:
            print(printable(neighbour.id))
            for title, quantities in (("alike: ", neighbour.alike), ("unlike:", neighbour.unlike)):
                print(f"  {title} {'; '.join(map(str, quantities or ())) or 'nothing stands out'}")


def _answer_lines(
    index: "Index", lines: Sequence[str], search_many: "Callable[..., list[SearchResult]]"
) -> "list[SearchResult]":
    """Answer ids and paths in the order given, and skip those that cannot be used."""
    results, known = [], []
    for line in lines:
        if line in index or os.path.exists(os.path.expanduser(line)):
            known.append(line)
        else:
            log.warning(f"Skipped {line!r}: it is neither a file nor an id in the index")
    for is_id, group in groupby(known, lambda line: line in index):
        names = list(group)
        with suppress(NothingUsableError):  # each image has been reported
            results += search_many(ids=names) if is_id else search_many(names)
    return results


def _show_results(results: "Sequence[SearchResult]") -> None:
    for number, result in enumerate(results):
        if number:
            print()
        show_result(result)


def _remarks(result: "Classification") -> str:
    doubt = f"type withheld: {result.withheld}" if result.withheld else ""
    unusual = "unlike anything indexed" if result.unusual else ""
    chances, likeliest = result.probabilities or {}, result.likeliest
    rival = (
        f"likelier: {likeliest} ({chances[likeliest]:.0%})" if likeliest and likeliest != result.type else ""
    )
    return "; ".join(filter(None, (rival, unusual, doubt, ", ".join(result.quality.flags))))


def _report(format: str, results: "Sequence[Classification]", show: Callable[[], None]) -> None:
    report(
        format,
        lambda: [result.to_dict() for result in results],
        lambda: [row for result in results for row in result.to_rows()],
        show,
    )


def _ask() -> str:
    print("Image path or id (empty to stop): ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().strip("'\"")
