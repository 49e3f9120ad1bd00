"""Text tables: find the header and the separator, then let pyarrow parse every cell as text."""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from galindex.catalogues.cells import TEXT, as_present_text, first_true, matches
from galindex.catalogues.limits import check_width
from galindex.errors import GalindexError

_SEPARATORS = ("\t", ",", ";", "|", " ")
_HEAD_CHARACTERS = 2**21
_SAMPLE_ROWS = 30
_SPACED_CELL = re.compile(r'(?:"[^"]*"|\S)+')
_DECIMAL_COMMA = r"^(\s*[-+−]?[\d: ]+),(\d+(?:[eE][-+]?\d+)?\s*)$"
_MAY_BE_THOUSANDS = r"^[-+−]?[1-9]\d{0,2},\d{3}$"
_COMMENT = r"[ \t]*#(?!\d)"  # "#12" may be an id


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_delimited(text: str, key_names: Sequence[str]) -> tuple[pa.Table, dict[str, str]]:
    """The cells and units of a table whose header has one of `key_names` (lower case, likeliest first)."""
    head = first_lines(text)
    header = _find_header(head, key_names)
    check_width(len(header.names))
    start, units = _below_header(head, header)
    if not any(map(_is_content, head[start:])):
        return pa.table([pa.array([], TEXT)] * len(header.names), names=header.names), units

    text = text[sum(map(len, head[:start])) + start :]
    if header.separator == " " or any(_unpad(line, header.separator) != line for line in head[start:]):
        text = "\n".join(_unpad(line, header.separator) for line in text.split("\n"))
    table = _parse(_without_comments(_with_lone_quotes_escaped(text, header), header.separator), header)
    columns = table.columns if header.separator == "," else _with_decimal_points(table.columns, header)
    return pa.table(columns, names=header.names), units


def first_lines(text: str) -> list[str]:
    lines = text[:_HEAD_CHARACTERS].split("\n")
    return lines[:-1] if len(text) > _HEAD_CHARACTERS and len(lines) > 1 else lines


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _is_content(line: str) -> bool:
    return bool(line.strip(" \t\r\n,;")) and not _is_comment(line)


def _unpad(line: str, separator: str) -> str:
    """Remove the padding that a CSV parser would take for empty cells, or for text before a quote."""
    if separator != " ":
        return re.sub(f'{re.escape(separator)} +"(?=[^"])', f'{separator}"', line) if ' "' in line else line
    return " ".join(_SPACED_CELL.findall(line) if '"' in line else line.split())


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([_unpad(line, separator)], delimiter=separator))


def _find_header(head: list[str], key_names: Sequence[str]) -> _Header:
    """The line and separator that name a key column and give as many cells as the rows below have."""
    content = list(islice((n for n, line in enumerate(head) if _is_content(line)), _SAMPLE_ROWS))
    if not content:
        raise GalindexError("it is empty. Give a table with a header and one row for each galaxy.")
    rows = {(n, separator): _split(head[n], separator) for n in content for separator in _SEPARATORS}

    def agreement(header: _Header) -> float:
        widths = [len(rows[n, header.separator]) for n in content if n > header.line]
        return widths.count(len(header.names)) / len(widths) if widths else float(len(content) == 1)

    def merit(header: _Header) -> tuple[float, ...]:
        names = {name.strip().casefold() for name in header.names} - {""}
        named, share = not names.isdisjoint(key_names), agreement(header)
        uncommented = header.line in content
        return named, share >= 0.5, key_names[0] in names, len(names) > 1, uncommented, share, -header.line

    candidates = [_Header(n, separator, cells) for (n, separator), cells in rows.items()]
    # TOPCAT and numpy.savetxt write the header as the last comment.
    for n in [n for n in range(content[0]) if _is_comment(head[n]) and head[n].strip("# \t-=")][-1:]:
        commented = [_Header(n, mark, _split(head[n].lstrip("# \t"), mark)) for mark in _SEPARATORS]
        candidates += [header for header in commented if agreement(header) >= 0.5]
    return max(candidates, key=merit)


def _below_header(head: list[str], header: _Header) -> tuple[int, dict[str, str]]:
    """The first line of data, below any rule of dashes; and the units that VizieR puts above the rule."""
    for n, line in enumerate(head[header.line + 1 : header.line + 3], header.line + 1):
        if not line.strip("-=+|;, \t") and "---" in line:
            units = _split(head[n - 1], header.separator) if n - 1 > header.line else []
            is_aligned = len(units) == len(header.names)
            return n + 1, dict(zip(header.names, map(str.strip, units), strict=True)) if is_aligned else {}
    return header.line + 1, {}


def _with_lone_quotes_escaped(text: str, header: _Header) -> str:
    """A cell that is only a quote, for "ditto" or arcseconds, would open a cell of many lines."""
    edge = rf"[^{re.escape(header.separator)}\n]"
    lone = re.compile(rf'"(?<!{edge}")(?!{edge})')

    def escaped(line: str) -> str:
        if line.count('"') % 2 == 0 or len(lone.findall(line)) != 1:
            return line
        repaired = lone.sub('""""', line)
        return repaired if len(_split(repaired, header.separator)) == len(header.names) else line

    return "\n".join(map(escaped, text.split("\n"))) if lone.search(text) else text


def _without_comments(text: str, separator: str) -> str:
    if "#" not in text:
        return text
    quoted = rf'(?<![^{re.escape(separator)}\n])"(?:[^"]++|"")*+"'
    return re.sub(rf"({quoted})|^{_COMMENT}.*", r"\1", text, flags=re.MULTILINE)


def _with_decimal_points(columns: list[pa.Array], header: _Header) -> list[pa.Array]:
    """Semicolons mean that the comma is the decimal mark. Otherwise a cell that is no 1,234 must show it."""
    numeric, is_shown = set(), header.separator == ";"
    for number, cells in enumerate(columns):
        if not pc.any(pc.match_substring(cells, ",")).as_py():
            continue
        present = as_present_text(cells.combine_chunks()).drop_null()
        with_commas = present.filter(matches(present, _DECIMAL_COMMA))
        if header.separator == ";" or not matches(present, r"\d\.\d|,.*,").true_count:
            numeric.add(number)
            is_shown |= bool(matches(with_commas, _MAY_BE_THOUSANDS).false_count)
    return [
        pc.replace_substring_regex(cells, _DECIMAL_COMMA, r"\1.\2")
        if is_shown and number in numeric
        else cells
        for number, cells in enumerate(columns)
    ]


def _parse(text: str, header: _Header) -> pa.Table:
    ragged = []

    def judge_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not _is_content(row.text):
            return "skip"
        ragged.append(row)
        return "error"

    positions = [str(position) for position in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=positions, block_size=2**23, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, invalid_row_handler=judge_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, TEXT)),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        raise GalindexError(
            f"the row {ragged[0].text[:80]!r} has {ragged[0].actual_columns} cells, but the header has "
            f"{len(positions)}. Complete the row, or put quotes around values that hold the separator."
        ) from error
    if '"' in text:
        _check_quotes(table, header.separator)
    return table


def _check_quotes(table: pa.Table, separator: str) -> None:
    """pyarrow lets a quote swallow the rows up to the next quote, or the rest of the file."""
    last_cell = table.columns[-1][-1].as_py() if len(table) else ""
    if last_cell.endswith("\n"):
        raise GalindexError(f"the quote before {last_cell.splitlines()[0][:80]!r} is never closed. Close it.")
    for column in table.columns:
        cells = column.filter(pc.match_substring(column, "\n"))
        in_whole_rows = pc.multiply(pc.count_substring(cells, "\n"), table.num_columns - 1)
        if (row := first_true(pc.equal(pc.count_substring(cells, separator), in_whole_rows))) is not None:
            raise GalindexError(
                f"the quote before {cells[row].as_py().splitlines()[0][:80]!r} closes only in a later row, "
                "and would swallow the rows between. Remove the two quotes."
            )
