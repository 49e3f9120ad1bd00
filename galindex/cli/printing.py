"""Printing to standard output, as aligned text, JSON or CSV."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from galindex.progress import counted, log

SHOWN_ROWS = 20  # when all go to a file

_KEYWORD = re.compile(r"\b([a-z_]+)=(?:True|'([^'`]*)'|(\d+))?")
_ADVICE = re.compile(
    rf"`(?:(?P<verb>build|ingest|info|compare|label|hunt)\((?P<arguments>[^`]*)\)|(?P<keyword>{_KEYWORD.pattern}))`"
)


def as_commands(message: str) -> str:
    """The library's advice as one would type it here: `ingest(labels=)` is `galindex ingest --labels`."""

    def flags(text: str) -> str:
        return _KEYWORD.sub(lambda m: f"--{m[1].replace('_', '-')} {m[2] or m[3] or ''}".strip(), text)

    def typed(advice: re.Match[str]) -> str:
        if advice["keyword"]:
            return flags(advice["keyword"])
        words = [advice["verb"], *filter(None, advice["arguments"].replace("sources", "SOURCE").split(", "))]
        return f"`galindex {flags(' '.join(words))}`"

    return _ADVICE.sub(typed, message)


def report(
    format: str,
    as_json: Callable[[], Any],
    as_rows: Callable[[], Sequence[Mapping[str, Any]] | Mapping[str, Sequence[Any]]],
    show: Callable[[], None],
) -> None:
    if format == "json":
        import orjson

        print(orjson.dumps(as_json(), option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode())
    elif format == "csv":
        from galindex.output.tables import write_csv

        write_csv(as_rows(), sys.stdout)
    else:
        show()


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Columns of text are aligned left, and the others right. An empty column is left out."""
    columns = []
    for header, *values in zip(headers, *rows, strict=True):
        cells = [printable(header), *map(_cell, values)]
        if values and not any(cells[1:]):
            continue
        width = max(map(len, cells))
        is_text = any(map(_is_text, filter(None, values)))
        columns.append([cell.ljust(width) if is_text else cell.rjust(width) for cell in cells])
    print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


def shown_rows(output: Path | None) -> int | None:
    """How many rows of a long table to print."""
    return SHOWN_ROWS if output else None


def note_written(output: Path | None, count: int) -> None:
    if output:
        log.info(f"Wrote {counted(count, 'galaxy', 'galaxies')} to {output}.")


def percent(share: float | None, digits: int = 1) -> str:
    return "" if share is None else f"{share:.{digits}%}"


def tenths(value: float | None) -> Decimal | None:
    """A number that a table shows to one decimal place, however small it is."""
    return None if value is None else Decimal(f"{value:z.1f}")


def holding(facts: Mapping[str, Any]) -> str:
    """How much an index holds, in words, from its `info`."""
    if facts["recipe"]["subject"] == "photograph":
        return counted(facts["count"], "photograph", "photographs")
    return counted(facts["count"], "galaxy", "galaxies")


def printable(text: str) -> str:
    """Users' text may hold control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and (value[0].isalpha() or not value.endswith("%"))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))
