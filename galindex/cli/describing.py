"""The command that measures cutouts with no index."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import galindex
from galindex.catalogues.own_columns import EVENTS, MAGNITUDE, TRAIT_PREFIX, own_column
from galindex.cli import options
from galindex.cli.printing import note_written, print_table, shown_rows, tenths
from galindex.progress import log

if TYPE_CHECKING:
    from galindex.results import Row

PAGE_ROWS = 1000  # each page has its own header and widths
SHOWN = {
    "radius": "radius", "radius_arcsec": "arcsec", "axis_ratio": "b/a", "position_angle": "PA",
    "sersic_index": "n", "concentration": "C", "asymmetry": "A", "snr": "S/N",
}  # fmt: skip
IN_TENTHS = ("radius", "radius_arcsec", "position_angle", "sersic_index", "snr")
LEGEND = (
    "T: de Vaucouleurs stage. likely: traits over 50% (spiral means visible arms). radius: half-light, px.\n"
    "n: Sérsic index. C: concentration. A: asymmetry. The class, T and traits are model-labelled."
)


@options.taking(options.TABLE, options.LABELLING, options.READING)
def describe(
    sources: options.Sources,
    format: options.Format = "table",
    output: options.SheetOutput = None,
    **keywords: Any,
) -> None:
    """Give each galaxy's morphology, size and magnitudes, with no index or labels.

    The table on the screen has the main columns; --format and --output give all. A .png or .html output
    shows what was measured.

    \b
    Examples:
      galindex describe cutouts/ --output morphology.fits
      galindex describe field.fits --cut catalogue --labels galaxies.csv --output check.png
    """
    measured = galindex.describe(sources or (), output=output, **keywords)
    if format == "csv" and not measured.has_fixed_columns:
        len(measured)  # the header must wait for every band's magnitude
    if format == "table":
        show_measurements(itertools.islice(measured, shown_rows(output)))
    else:
        {"json": _print_json, "csv": _print_csv}[format](measured.in_batches())
    note_written(output, len(measured))


def _print_json(batches: "Iterator[list[Row]]") -> None:
    import orjson

    from galindex.store.layout import text_bytes

    opening = "["
    for batch in batches:
        for row in batch:
            row["source"] = text_bytes(row["source"]).decode()
        print(
            opening,
            orjson.dumps(batch, option=orjson.OPT_INDENT_2)[2:-2].decode(),
            sep="\n",
            end="",
            flush=True,
        )
        opening = ","
    print("\n]")


def _print_csv(batches: "Iterator[list[Row]]") -> None:
    from galindex.output.tables import write_csv

    for number, batch in enumerate(batches):
        write_csv(batch, sys.stdout, header=not number)
        sys.stdout.flush()


def show_measurements(measured: "Iterable[Row]") -> None:
    has_proxies, rows = False, iter(measured)
    while batch := list(itertools.islice(rows, PAGE_ROWS)):
        magnitudes = {
            name: None for row in batch for name in row if own_column(name) is own_column(MAGNITUDE)
        }
        columns = [*(f"cutout_{name}" for name in SHOWN), *magnitudes, "cutout_flags", "withheld"]
        headers = [
            *SHOWN.values(),
            *(name.removeprefix("cutout_") for name in magnitudes),
            "flags",
            "withheld",
        ]
        print_table(
            ["id", "class", "T", "likely", *headers],
            (
                [
                    row.id,
                    row.trait_class,
                    tenths(row.trait_t_type),
                    _likely(row),
                    *(_cell(row, name) for name in columns),
                ]
                for row in batch
            ),
        )
        has_proxies |= any(row.cutout_proxy for row in batch)
    log.info(LEGEND)
    if has_proxies:
        log.info(
            "Sizes and shapes are only proxies for images that were read as pictures, such as JPEG and PNG. "
            "If an array or a TIFF holds flux, name its `bands=`."
        )


def _cell(row: "Row", name: str) -> Any:
    return tenths(row.get(name)) if name.removeprefix("cutout_") in IN_TENTHS else row.get(name)


def _likely(row: "Row") -> str:
    return ",".join(name for name in EVENTS if (row[TRAIT_PREFIX + name] or 0) > 0.5)
