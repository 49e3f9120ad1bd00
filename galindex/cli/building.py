"""The commands that change an index."""

import os
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import galindex
from galindex.cli import options
from galindex.cli.describing import show_measurements
from galindex.cli.options import DEFAULT_INDEX
from galindex.cli.printing import holding
from galindex.cli.scoring import show_evaluation
from galindex.cli.searching import show_result, show_types


def demo(index: options.IndexFolder = Path("indices/demo")) -> None:
    """Simulate a small survey, then describe, type and search it. Nothing is downloaded.

    \b
    Example:
      galindex demo
    """
    shown = galindex.demo(index=index)
    print(f"These {shown.count} galaxies are simulated, so the scores say nothing about real ones.")
    print("\nNew galaxies, described with no labels (galindex describe):")
    show_measurements(shown.described)
    print("\nThe same, typed from the survey's labels (galindex classify):")
    show_types(shown.classified)
    print("\nThe look-alikes of one (galindex search):")
    show_result(shown.result)
    print("\nHow often that is right (galindex evaluate):")
    show_evaluation(shown.evaluation)
    print(
        f"\nThe query and its neighbours are pictured in {os.path.relpath(shown.picture)}. Try:\n"
        f"  galindex search {os.path.relpath(shown.query)} --index {index}\n"
        f"  galindex serve --index {index}\n"
        "\nWith your own data:\n"
        "  galindex describe cutouts/ --output morphology.fits\n"
        "  galindex build cutouts/ --labels labels.csv\n"
        "  galindex search new.jpg --k 20"
    )


@options.taking(options.TABLE, options.LABELLING, options.READING)
def build(
    sources: options.Sources = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    config: Annotated[
        str | None,
        Option(metavar="NAME-or-FILE", help="default, paper, seo or a YAML file. [default: the index's own]"),
    ] = None,
    seed: options.Seed = None,
    vectors: options.Vectors = None,
    replace: Annotated[
        bool, Option("--replace", help="Discard the galaxies there once the new are done; keep the settings.")
    ] = False,
    remeasure: Annotated[
        bool, Option("--remeasure", help="Read all the images again, or fail if one is gone.")
    ] = False,
    **keywords: Any,
) -> None:
    """Describe cutouts, select features and build the index.

    Run again, it resumes or refits and drops nothing. With no source it uses the config's sources, or refits
    from the store.

    \b
    Example:
      galindex build cutouts/ --labels labels.csv
    """
    started = time.perf_counter()
    with galindex.build(
        sources,
        index=index,
        config=config,
        seed=seed,
        vectors=vectors,
        replace=replace,
        remeasure=remeasure,
        **keywords,
    ) as built:
        info = built.info()
    seconds = time.perf_counter() - started
    print(
        f"Indexed {holding(info)} ({info['labelled']:,} labelled) in {index}: "
        f"{len(info['selected'])} of {len(info['features'])} features kept, {seconds:.1f} s."
    )


@options.taking(options.TABLE, options.LABELLING, options.READING)
def ingest(
    sources: options.Sources = None,
    index: options.IndexFolder = DEFAULT_INDEX,
    vectors: options.Vectors = None,
    restore: Annotated[bool, Option("--restore", help="Take back galaxies that were removed.")] = False,
    **keywords: Any,
) -> None:
    """Add new and changed cutouts under the fitted model.

    With --labels and no source, it updates the labels and catalogue values of indexed galaxies.

    \b
    Example:
      galindex ingest tonight/
    """
    with galindex.open(index) as opened:
        report = opened.ingest(sources, vectors=vectors, restore=restore, **keywords)
        print(f"{str(report).capitalize()}. The index holds {holding(opened.info())}.")


def remove(
    ids: Annotated[list[str], Argument(metavar="ID...", help="The galaxies to take out.")],
    index: options.IndexFolder = DEFAULT_INDEX,
) -> None:
    """Take galaxies out of the index, and keep them out. Their image files are not touched.

    \b
    Example:
      galindex remove PGC0000212 PGC0000218
    """
    with galindex.open(index) as opened:
        print(f"{opened.remove(ids):,} removed. The index holds {holding(opened.info())}.")
