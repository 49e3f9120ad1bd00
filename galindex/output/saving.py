"""Writing results to a file, as a table or a contact sheet."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from galindex.errors import GalindexError
from galindex.output.atomic import replacing
from galindex.output.tables import check_suffix, write_table
from galindex.results import Classifications, Galaxies, Galaxy, Pictured, Results, Tabular

SHEET_SUFFIXES = (".png", ".html")
MOST_PICTURES = 10_000  # that are drawn or kept for a sheet


def check_output(output: Path, *, pictured: bool = True) -> None:
    """Refuse a name that cannot be written."""
    if output.suffix.lower() not in SHEET_SUFFIXES:
        sheets = f", or for a contact sheet {' '.join(SHEET_SUFFIXES)}" if pictured else ""
        check_suffix(output, others=sheets)
    elif not pictured:
        raise GalindexError(
            f"Cannot write {output}: these results have no pictures. Name a table, such as .csv"
        )
    if not os.path.isdir(output.parent):
        raise GalindexError(f"Cannot write {output}: there is no folder {output.parent}. Create it first")


def save(given: Tabular | Iterable[Any], output: Path, provenance: Mapping[str, str]) -> None:
    results: list[Any] = [*given] if isinstance(given, Results) or not isinstance(given, Tabular) else [given]
    if isinstance(given, Galaxies | Classifications):
        results = [given]
    elif results and all(isinstance(one, Galaxy) for one in results):
        results = [Galaxies(results)]
    pictured = [result for result in results if isinstance(result, Pictured)]
    check_output(output, pictured=len(pictured) == len(results))
    if output.suffix.lower() not in SHEET_SUFFIXES:
        rows = results[0].to_columns() if len(results) == 1 else Results(results).to_rows()
        write_table(rows, output, provenance=provenance)
        return
    save_sheet(pictured, output, provenance)


def save_sheet(results: Sequence[Pictured], output: Path, provenance: Mapping[str, str]) -> None:
    from galindex.output.sheets import as_page, as_png, sections

    sheet, suffix = sections(results), output.suffix.lower()
    with replacing(output) as draft:
        draft.write_bytes(as_png(sheet) if suffix == ".png" else as_page(sheet, provenance))
