"""Printing to standard output, as aligned text, JSON or CSV."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any


def report(
    format: str,
    as_json: Callable[[], Any],
    as_rows: Callable[[], Sequence[Mapping[str, Any]]],
    show: Callable[[], None],
) -> None:
    if format == "json":
        import orjson

        print(orjson.dumps(as_json(), option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode())
    elif format == "csv":
        from galindex.tables.output import write_csv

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
        is_text = any(isinstance(value, str) and not value.endswith("%") for value in values if value)
        columns.append([cell.ljust(width) if is_text else cell.rjust(width) for cell in cells])
    print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


def percent(share: float | None, digits: int = 1) -> str:
    return "" if share is None else f"{share:.{digits}%}"


def printable(text: str) -> str:
    """Users' text may hold control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))
