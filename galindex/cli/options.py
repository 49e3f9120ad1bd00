"""The options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from galindex.inputs import InputOptions

DEFAULT_INDEX = Path("indices/default")

Sources = Annotated[
    list[str] | None,
    Argument(help="Images, folders, globs, stacks or lists of paths.", metavar="SOURCE..."),
]
IndexFolder = Annotated[Path, Option("--index", metavar="DIR", help="The index's folder.")]
Format = Annotated[
    Literal["table", "json", "csv"], Option("--format", metavar="table|json|csv", help="How to print.")
]
SheetOutput = Annotated[
    Path | None,
    Option(
        "--output", metavar="FILE", help="Write a table (.csv, .fits, .vot...) or pictures (.png, .html) too."
    ),
]
Output = Annotated[
    Path | None, Option("--output", metavar="FILE", help="Write .csv, .ecsv, .fits, .vot or .parquet too.")
]
K = Annotated[int, Option("--k", metavar="N", help="How many neighbours.")]
Seed = Annotated[
    int | None, Option("--seed", metavar="N", help="Seed for everything random. [default: the recipe's]")
]
Vectors = Annotated[
    Path | None, Option("--vectors", metavar="FILE.npy", help="Your own embeddings, one per row of --labels.")
]
Labels = Annotated[Path | None, Option("--labels", metavar="TABLE", help="A table of ids, labels and more.")]
IdColumn = Annotated[str | None, Option("--id-column", metavar="NAME", help="The table's ids. [default: id]")]
LabelColumn = Annotated[
    str | None, Option("--label-column", metavar="NAME", help="The table's labels. [default: label]")
]
LabelsFromFolders = Annotated[bool, Option("--labels-from-folders", help="Take folder names as labels.")]
Hdu = Annotated[str | None, Option("--hdu", metavar="NAME", help="The FITS extension, by name or number.")]
Bands = Annotated[
    str | None, Option("--bands", metavar="g,r,z", help="Join one file per band, or name a cube's planes.")
]
Cut = Annotated[
    Literal["catalogue", "detect"] | None,
    Option(
        "--cut",
        metavar="catalogue|detect",
        help="Cut wide fields at the table's positions or at detected sources.",
    ),
]
CutoutSize = Annotated[
    int | None, Option("--cutout-size", metavar="PIXELS", help="The side of each cut. [default: by extent]")
]
Workers = Annotated[
    int | None, Option("--workers", metavar="N", help="Processes that read images. [default: all cores]")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Read images on this Dask scheduler.")
]


def input_options(arguments: Mapping[str, Any]) -> InputOptions:
    """Pick the library's input options out of a command's `locals()`."""
    chosen: Any = {name: arguments[name] for name in InputOptions.__optional_keys__ if name in arguments}
    return chosen


def check_output(output: Path | None, *, pictured: bool = True) -> None:
    """Fail on a bad --output before the work."""
    if output is not None:
        from galindex.presenting import saving

        saving.check_output(output.expanduser(), pictured=pictured)
