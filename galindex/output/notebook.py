"""The start of a long result, as a notebook shows it."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any


def first_rows(rows: Sequence[Mapping[str, Any]], total: int) -> str:
    """An HTML table of `rows`, which stand for `total` results."""
    names = [*{name: None for row in rows for name, value in row.items() if value not in (None, "")}]
    head = "".join(f"<th>{escape(name)}</th>" for name in names)
    body = "".join(f"<tr>{''.join(_cell(row.get(name)) for name in names)}</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div style="overflow-x:auto">{table}</div>{how_many(total)}'


def how_many(total: int) -> str:
    return f"<p>{total:,} in all; <code>.to_table()</code> gives every row and column.</p>"


def _cell(value: Any) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return f'<td style="white-space:nowrap">{escape(text)}</td>'
