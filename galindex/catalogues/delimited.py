"""Text tables: find the header and the separator, then let pyarrow parse every cell as text."""

import csv
import gzip
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from galindex.catalogues.cells import TEXT
from galindex.catalogues.limits import check_width, is_gzipped
from galindex.errors import GalindexError

_SEPARATORS = ("\t", ",", ";", "|", " ")
_HEAD_CHARACTERS = 2**21
_SAMPLE_ROWS = 30
_SPACED_CELL = re.compile(r'(?:"[^"]*"|\S)+')
_DECIMAL_COMMA = r"^(\s*[-+−]?[\d: ]+),(\d+(?:[eE][-+]?\d+)?\s*)$"


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_delimited(path: Path, key_names: Sequence[str]) -> pa.Table:
    """Read a text table whose header has one of `key_names` (in lower case, the likeliest first)."""
    head = read_head(path)
    header = _find_header(head, key_names)
    check_width(len(header.names))
    start = _first_data_line(head, header.line)
    if not any(map(_is_content, head[start:])):
        return pa.table([pa.array([], TEXT)] * len(header.names), names=header.names)

    if header.separator == " " or any(_unpad(line, header.separator) != line for line in head[start:]):
        table = _parse(_unpadded_copy(path, start, header.separator), 0, header)
    else:
        with pa.input_stream(path, compression="gzip" if is_gzipped(path) else None) as stream:
            table = _parse(stream, start, header)
    if header.separator == ";":  # Spreadsheets use semicolons where the comma is the decimal mark.
        columns = [pc.replace_substring_regex(cells, _DECIMAL_COMMA, r"\1.\2") for cells in table.columns]
        table = pa.table(columns, names=table.column_names)
    return table.rename_columns(header.names)


def read_head(path: Path) -> list[str]:
    """The first lines of a file."""
    with _open_text(path) as stream:
        text = stream.read(_HEAD_CHARACTERS)
    if "\0" in text[:2]:
        raise UnicodeError  # UTF-16 with no byte-order mark passes for UTF-8.
    lines = text.split("\n")
    return lines[:-1] if len(text) == _HEAD_CHARACTERS and len(lines) > 1 else lines


def _open_text(path: Path) -> TextIO:
    if is_gzipped(path):
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return open(path, encoding="utf-8-sig")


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


def _first_data_line(head: list[str], header_line: int) -> int:
    """Skip a rule of dashes under the header, and the row of units that VizieR puts above the rule."""
    for n, line in enumerate(head[header_line + 1 : header_line + 3], header_line + 1):
        if not line.strip("-=+|;, \t") and "---" in line:
            return n + 1
    return header_line + 1


def _unpadded_copy(path: Path, start: int, separator: str) -> pa.NativeFile:
    copy = pa.BufferOutputStream()
    with _open_text(path) as stream:
        lines: Iterator[str] = islice(stream, start, None)
        while block := list(islice(lines, 10_000)):
            kept = [_unpad(line.rstrip("\n"), separator) for line in block if not _is_comment(line)]
            copy.write("\n".join([*kept, ""]).encode())
    return pa.BufferReader(copy.getvalue())


def _parse(stream: pa.NativeFile, skipped_lines: int, header: _Header) -> pa.Table:
    ragged = []

    def judge_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not _is_content(row.text):
            return "skip"
        ragged.append(row)
        return "error"

    positions = [str(position) for position in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=positions, skip_rows=skipped_lines, block_size=2**23, use_threads=False
            ),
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

    # pyarrow lets a quote that is never closed swallow the rest of the file.
    last_cell = table.columns[-1][-1].as_py() if len(table) else ""
    if last_cell.endswith(("\n", "\r")):
        raise GalindexError(f"the quote before {last_cell.splitlines()[0][:80]!r} is never closed. Close it.")
    return table
