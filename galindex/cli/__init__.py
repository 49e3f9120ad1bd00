"""The command line. A command parses its options, makes one library call and prints."""

import logging
import os
import sys
from typing import Annotated

import typer

from galindex import __version__
from galindex.cli import (
    building,
    describing,
    exploring,
    fetching,
    hunting,
    inspecting,
    predicting,
    scoring,
    searching,
    usage,
)
from galindex.cli.printing import as_commands
from galindex.errors import GalindexError, MissingLibraryError
from galindex.parallel.host import own_process

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    building.demo,
    fetching.fetch,
    describing.describe,
    building.build,
    building.ingest,
    building.remove,
    searching.search,
    hunting.hunt,
    hunting.label,
    searching.classify,
    predicting.predict,
    scoring.evaluate,
    scoring.compare,
    exploring.outliers,
    inspecting.info,
    inspecting.export,
    exploring.serve,
):
    app.command(cls=usage.Command)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"galindex {__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the galaxies that look like yours, in your own cutouts.

    \b
    galindex build cutouts/ --labels labels.csv
    galindex search new.jpg --k 20
    """


def main() -> None:
    own_process()
    notes = logging.getLogger("galindex")
    notes.setLevel(logging.INFO)
    notes.propagate = False
    notes.addHandler(_Notes())
    try:
        app(prog_name="galindex")
    except GalindexError as error:
        sys.exit(f"Error: {as_commands(str(error))}")
    except ImportError as error:
        sys.exit(f"Error: {MissingLibraryError(error)}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


class _Notes(logging.Handler):
    """Looks up standard error for each note, because a progress bar stands in for it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(as_commands(record.getMessage()), file=sys.stderr)
