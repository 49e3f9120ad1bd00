"""The options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import galindex
from galindex.inputs import options

DEFAULT_INDEX = Path(options.DEFAULT_INDEX)

Sources = Annotated[
    list[str] | None,
    Argument(help="Images, folders, globs, stacks or lists of paths.", metavar="SOURCE..."),
]
IndexFolder = Annotated[Path, Option("--index", metavar="DIR", help="The index's folder.")]
Ids = Annotated[list[str] | None, Option("--id", metavar="ID", help="An indexed galaxy; may be repeated.")]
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
Voters = Annotated[
    int | None,
    Option("--k", metavar="N", help="How many neighbours. [default: 20, and fewer voters for few labels]"),
]
K = Annotated[int, Option("--k", metavar="N", help="How many neighbours.")]
LearnFrom = Annotated[str | None, Option(metavar="FILTER", help="Use only the values of galaxies that pass.")]
Seed = Annotated[
    int | None, Option("--seed", metavar="N", help="Seed for everything random. [default: the index's]")
]
Vectors = Annotated[
    Path | None, Option("--vectors", metavar="FILE.npy", help="Your own embeddings, one per row of --labels.")
]


def _option(kind: Any, metavar: str, help: str, *names: str) -> tuple[Any, Any]:
    return Annotated[kind | None, Option(*names, metavar=metavar, help=help)], None


def _switch(name: str, help: str) -> tuple[Any, Any]:
    return Annotated[bool, Option(name, help=help)], False


COLUMNS = {
    "id_column": _option(str, "NAME", "The table's ids. [default: the index's, or id]"),
    "ra_column": _option(str, "NAME", "Its right ascensions. [default: the index's, or by name]"),
    "dec_column": _option(str, "NAME", "Its declinations. [default: the index's, or by name]"),
}
TABLE = {"labels": _option(Path, "TABLE", "A table of ids, labels and more."), **COLUMNS}
SERVICE = {
    "survey": _option(str, "NAME", "Fetch from legacy, sdss, panstarrs, dss, legacy:LAYER or a HiPS id."),
    "url": _option(str, "TEMPLATE", "Or from an address with {ra}, {dec}, {fov}, {pixels}, {scale}..."),
    "fov": _option(float, "ARCSEC", "The side of a fetched cutout. [default: 60]"),
}
FRAMING = {
    "size_column": _option(str, "NAME", "The galaxies' diameters; a row with none gets --fov."),
    "size_unit": _option(Literal["arcsec", "arcmin", "deg"], "arcsec|arcmin|deg", "[default: the column's]"),
    "size_factor": _option(float, "X", "The side of a cutout over the size. [default: 2]"),
    "pixels": _option(int, "N", "The side in pixels. [default: the survey's own, 64 to 512]"),
    "fits": _switch("--fits", "Ask for FITS in place of JPEG."),
}
LABELLING = {
    "label_column": _option(str, "NAME", "The table's labels. [default: the index's, or label]"),
    "labels_from_folders": _switch("--labels-from-folders", "Take folder names as labels."),
}
READING = {
    "hdu": _option(
        str,
        "NAME",
        "The FITS extension, or the dataset or column. [default: the index's]",
        "--hdu",
        "--dataset",
    ),
    "bands": _option(str, "g,r,z", "Join one file per band, or choose a cube's. [default: the index's]"),
    "cut": _option(
        Literal["catalogue", "detect", "none"],
        "catalogue|detect|none",
        "Cut wide fields at the table's positions or at detected sources. [default: the index's]",
    ),
    "cutout_size": _option(int, "PIXELS", "The side of each cut; 0 is by extent. [default: the index's]"),
    "pixel_scale": _option(float, "ARCSEC", "The side of a pixel. [default: the WCS, or the index's]"),
    "workers": _option(int, "N", "How many processes to use. [default: all cores]"),
    "scheduler": _option(str, "ADDRESS", "Read images on this Dask scheduler."),
}
SEARCHING = {
    "k": (
        Annotated[int | None, Option("--k", metavar="N", help="How many neighbours to list and let vote.")],
        None,
    ),
    "count": _option(int, "N", "How many to list, with no effect on the vote. [default: 20]"),
    "max_distance": _option(float, "D", "Only neighbours this near; without --k, all."),
    "where": _option(str, "FILTER", "List only galaxies that pass."),
    "exclude_within": _option(float, "ARCSEC", "Leave out galaxies this near on the sky."),
    "class_first": _switch("--class-first", "List the predicted type first."),
    "like": _option(list[str], "ID-or-IMAGE", "A good example; may be repeated."),
    "unlike": _option(list[str], "ID-or-IMAGE", "A bad example; may be repeated."),
    "trait": _option(list[str], "NAME", "With no query, rank by ring, bar, merger...; may be repeated."),
    "explain": _switch("--explain", "Name what is alike and unlike in each."),
}


def taking(*groups: dict[str, tuple[Any, Any]]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these groups of options. It receives them as `**keywords`, under the library's names."""

    def extend(command: Any) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for group in groups
            for name, (annotation, default) in group.items()
        ]
        command.__signature__ = inspect.Signature([*own, *shared])
        command.__annotations__ |= {parameter.name: parameter.annotation for parameter in shared}
        return command

    return extend


def check_output(index: "galindex.Index", output: Path | None, *inputs: Any, pictured: bool = True) -> None:
    """Fail on a bad --output before the work."""
    if output is not None:
        from galindex.output import saving

        saving.check_output(index.check_output(output, *inputs), pictured=pictured)
