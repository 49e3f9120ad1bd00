"""The command line. A command parses its options, makes one library call and prints."""

import logging
import os
import sys
from collections.abc import Callable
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

JOBS: dict[str, tuple[Callable[..., None], ...]] = {
    "Try it": (building.demo, exploring.serve),
    "Get a morphology catalogue, with no labels": (fetching.fetch, describing.describe),
    "Keep an index": (building.build, building.ingest, building.remove, inspecting.info, inspecting.export),
    "Find galaxies": (searching.search, hunting.hunt, exploring.outliers),
    "Give all galaxies a class or a value": (hunting.label, searching.classify, predicting.predict),
    "Measure how well it works": (scoring.evaluate, scoring.compare),
}

app = typer.Typer(
    cls=usage.Overview,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for job, commands in JOBS.items():
    for command in commands:
        app.command(cls=usage.Command, rich_help_panel=job)(command)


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
    """Describe, search and type the galaxies in your own cutouts.

    \b
    galindex describe cutouts/ --output morphology.fits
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
