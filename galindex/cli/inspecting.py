"""The commands that show or copy out what an index holds."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import galindex
from galindex.catalogues.names import COLUMN_OPTIONS
from galindex.cli import options
from galindex.cli.options import DEFAULT_INDEX
from galindex.cli.printing import as_commands, holding, printable, report
from galindex.progress import log

LISTED = 12


def info(
    index: options.IndexFolder = DEFAULT_INDEX,
    check: Annotated[bool, Option("--check", help="Verify every byte, and fail if any is damaged.")] = False,
    skipped: Annotated[bool, Option("--skipped", help="List the files that were refused, and why.")] = False,
    format: options.Format = "table",
) -> None:
    """Show what the index holds.

    \b
    Example:
      galindex info --check
    """
    with galindex.open(index) as opened:
        facts = opened.info(check=check)
    if check:
        log.info("The index is intact.")
    if skipped:
        refused = facts["skipped"]
        lines = [printable(f"{entry['item']}: {as_commands(entry['reason'])}") for entry in refused]
        columns = {key: [entry[key] for entry in refused] for key in ("item", "reason", "run")}
        report(format, lambda: refused, lambda: columns, lambda: print("\n".join(lines) or "None skipped."))
        return
    summary = _summary(facts)
    text = "\n".join(f"{name:<10} {printable(value)}" for name, value in summary.items() if value)
    report(format, lambda: facts, lambda: [summary | {"galaxies": facts["count"]}], lambda: print(text))


def export(
    output: Annotated[
        Path, Option(metavar="FILE", help=".npz, .faiss, .csv, .ecsv, .fits, .vot or .parquet.")
    ],
    index: options.IndexFolder = DEFAULT_INDEX,
) -> None:
    """Write the descriptors as a table; or the vectors as searched, to .npz with their ids or to .faiss.

    \b
    Example:
      galindex export --output descriptors.parquet
    """
    with galindex.open(index) as opened:
        opened.export(output)
        log.info(f"Wrote {holding(opened.info())} to {output}.")


def _summary(facts: dict[str, Any]) -> dict[str, str]:
    kept = Counter(name.partition(".")[0] for name in facts["selected"])
    offered = Counter(name.partition(".")[0] for name in facts["features"])
    return {
        "index": f"{facts['index']} (format {facts['format']})",
        "galaxies": f"{facts['count']:,}, of which {facts['labelled']:,} labelled",
        "classes": _listed([f"{name} ({count:,})" for name, count in facts["classes"].items()]),
        "images": _listed([f"{kind} ({count:,})" for kind, count in facts["kinds"].items()]),
        "recipe": "{name}, seed {seed}, stretch for linear flux {stretch}".format(**facts["recipe"]),
        "steps": "those of release 0.1; `galindex build` reads the images again, for traits and measurements"
        if facts["steps"] == 1 and facts["recipe"]["subject"] == "galaxy"
        else "",
        "reading": _remembered(facts),
        "features": f"{len(facts['selected'])} of {len(facts['features'])} kept, "
        f"searched as {facts['dimensions']} dimensions",
        "families": ", ".join(f"{name} {kept[name]}/{offered[name]}" for name in facts["families"]),
        "columns": _listed(facts["columns"], 100),
        "sources": _listed(facts["sources"]),
        "skipped": f"{len(facts['skipped']):,} (list them with --skipped)" if facts["skipped"] else "",
        "notes": " ".join(facts["notes"]),
    }


def _remembered(facts: dict[str, Any]) -> str:
    columns = {name: next(iter(facts[f"{name}s"]), None) for name in COLUMN_OPTIONS}
    chosen = facts["reading"] | {"bands": ",".join(facts["reading"]["bands"]) or None} | columns
    return " ".join(
        f"--{name.replace('_', '-')} {value}" for name, value in chosen.items() if value is not None
    )


def _listed(items: list[str], most: int = LISTED) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
