"""The commands that change an index."""

import os
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import galindex
from galindex.cli import options
from galindex.cli.options import DEFAULT_INDEX, input_options
from galindex.cli.printing import holding
from galindex.cli.scoring import show_evaluation
from galindex.cli.searching import show_result


def demo(index: options.IndexFolder = Path("indices/demo")) -> None:
    """Simulate a small survey, then index, search and evaluate it. Nothing is downloaded.

    \b
    Example:
      galindex demo
    """
    shown = galindex.demo(index=index)
    print(f"These {shown.count} galaxies are simulated, so the scores say nothing about real ones.\n")
    show_result(shown.result)
    print()
    show_evaluation(shown.evaluation)
    print(
        f"\nThe query and its neighbours are pictured in {os.path.relpath(shown.picture)}. Try:\n"
        f"  galindex search {os.path.relpath(shown.query)} --index {index}\n"
        f"  galindex serve --index {index}\n"
        "\nWith your own data:\n"
        "  galindex build cutouts/ --labels labels.csv\n"
        "  galindex search new.jpg --k 20"
    )


def build(
    sources: options.Sources = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    labels: options.Labels = None,
    id_column: options.IdColumn = None,
    label_column: options.LabelColumn = None,
    labels_from_folders: options.LabelsFromFolders = False,
    config: Annotated[
        str | None,
        Option(metavar="NAME-or-FILE", help="default, paper, seo or a YAML file. [default: the index's own]"),
    ] = None,
    seed: options.Seed = None,
    vectors: options.Vectors = None,
    replace: Annotated[
        bool, Option("--replace", help="Discard the index there, once the new is done.")
    ] = False,
    hdu: options.Hdu = None,
    bands: options.Bands = None,
    cut: options.Cut = None,
    cutout_size: options.CutoutSize = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Describe cutouts, select features and build the index.

    Run again, it resumes or refits and drops nothing. With no source it uses the config's sources, or refits
    from the store.

    \b
    Example:
      galindex build cutouts/ --labels labels.csv
    """
    started = time.perf_counter()
    chosen = input_options(locals())
    with galindex.build(
        sources, index=index, config=config, seed=seed, vectors=vectors, replace=replace, **chosen
    ) as built:
        info = built.info()
    seconds = time.perf_counter() - started
    print(
        f"Indexed {holding(info)} ({info['labelled']:,} labelled) in {index}: "
        f"{len(info['selected'])} of {len(info['features'])} features kept, {seconds:.1f} s."
    )


def ingest(
    sources: options.Sources = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    labels: options.Labels = None,
    id_column: options.IdColumn = None,
    label_column: options.LabelColumn = None,
    labels_from_folders: options.LabelsFromFolders = False,
    vectors: options.Vectors = None,
    hdu: options.Hdu = None,
    bands: options.Bands = None,
    cut: options.Cut = None,
    cutout_size: options.CutoutSize = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Add new and changed cutouts under the fitted model.

    With --labels and no source, it updates the labels and catalogue values of indexed galaxies.

    \b
    Example:
      galindex ingest tonight/
    """
    chosen = input_options(locals())
    with galindex.open(index) as opened:
        report = opened.ingest(sources, vectors=vectors, **chosen)
        print(f"{str(report).capitalize()}. The index holds {holding(opened.info())}.")


def remove(
    ids: Annotated[list[str], Argument(metavar="ID...", help="The galaxies to take out.")],
    index: options.IndexFolder = DEFAULT_INDEX,
) -> None:
    """Take galaxies out of the index. Their image files are not touched.

    \b
    Example:
      galindex remove PGC0000212 PGC0000218
    """
    with galindex.open(index) as opened:
        print(f"{opened.remove(ids):,} removed. The index holds {holding(opened.info())}.")
