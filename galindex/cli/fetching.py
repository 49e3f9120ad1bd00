"""The command that downloads cutouts."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import galindex
from galindex.cli import options
from galindex.cli.printing import print_table, report
from galindex.progress import log

if TYPE_CHECKING:
    from galindex.library.fetching import Fetched


@options.taking(options.SERVICE, options.FRAMING, options.COLUMNS)
def fetch(
    table: Annotated[Path, Argument(help="Ids and positions.", metavar="TABLE")],
    output: Annotated[Path, Option("--output", metavar="FOLDER", help="Where the cutouts go.")],
    replace: Annotated[
        bool, Option("--replace", help="Fetch again those of another survey or size.")
    ] = False,
    format: options.Format = "table",
    **keywords: Any,
) -> None:
    """Download a cutout for each position in a table.

    Run again, it asks only for what the folder lacks. Rows with no cutout are listed with their reasons.

    \b
    Examples:
      galindex fetch galaxies.csv --survey legacy --output cutouts/
      galindex fetch galaxies.csv --survey sdss --size-column maj_arcmin --output cutouts/
      galindex fetch galaxies.csv --url "https://example.org/cut?ra={ra}&dec={dec}&size={fov}" --output own/
    """
    from galindex.library.fetching import FetchStoppedError

    try:
        fetched = galindex.fetch(table, output=output, replace=replace, **keywords)
    except FetchStoppedError as error:
        _show(error.fetched, format)
        raise
    _show(fetched, format)
    # A picture records neither its position nor its scale.
    passed = {name: keywords[name] for name in options.COLUMNS} | {"pixel_scale": fetched.pixel_scale}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in passed.items() if value]
    log.info(f"Next: galindex {shlex.join(['describe', str(output), '--labels', str(table), *words])}")


def _show(fetched: "Fetched", format: str) -> None:
    def show() -> None:
        if fetched.failed:
            print_table(("id", "reason"), ((row.id, row.reason) for row in fetched.failed))

    report(format, fetched.to_rows, fetched.to_rows, show)
    log.info(f"Cutouts: {fetched}.")
    if fetched.credit and any(row.file for row in fetched.rows):
        log.info(f"Credit: {fetched.credit}.")
