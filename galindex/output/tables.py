"""Write results as tables for TOPCAT, astropy and spreadsheets."""

import csv
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from galindex.catalogues.own_columns import Column, own_column
from galindex.errors import GalindexError
from galindex.features.families import meaning_of
from galindex.output.atomic import replacing
from galindex.parallel.host import quietly

if TYPE_CHECKING:
    import numpy as np
    from astropy.table import Table

    Rows = Sequence[Mapping[str, Any]] | Mapping[str, Iterable[Any]]

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_OUTSIDE_FITS = re.compile(r"[^ -~]")
_OUTSIDE_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OUTSIDE_XML_ID = re.compile(r"[^\w.-]|^(?=[\d.-])", re.ASCII)
_COMPARISONS = {"<=": "le", ">=": "ge", "!=": "ne", "==": "eq", "<": "lt", ">": "gt", "=": "eq"}
_COMPARISON = re.compile(f" *({'|'.join(_COMPARISONS)}) *")
_FITS_KEYS = {"ucd": "TUCD", "description": "TCOMM"}  # as TOPCAT reads them
_MAX_FITS_COLUMNS = 999
_MAX_PADDING = 1 << 24  # characters that one long value may add to a column of fixed width


def check_suffix(path: str | os.PathLike[str], *, others: str = "") -> None:
    """`others` ends the message with what else the caller can write."""
    if Path(path).suffix.lower() not in _WRITERS:
        raise GalindexError(
            f"Cannot tell a format from the name {path}. End it in one of: {' '.join(_WRITERS)}{others}"
        )


def write_table(rows: "Rows", path: str | os.PathLike[str], *, provenance: Mapping[str, str]) -> None:
    """Write a list of rows, or a mapping of columns, in the format that the suffix names."""
    check_suffix(path)
    with replacing(path) as draft:
        _WRITERS[Path(path).suffix.lower()](rows, draft, provenance)


def write_csv(rows: "Rows", stream: TextIO, *, delimiter: str = ",", header: bool = True) -> None:
    """Write CSV in which an apostrophe stops a spreadsheet from running text as a formula."""
    columns = _columns(rows)
    table = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    if header:
        table.writerow(map(_spreadsheet_cell, columns))
    table.writerows(map(_spreadsheet_cell, row) for row in zip(*columns.values(), strict=True))


def to_astropy(rows: "Rows") -> "Table":
    """An astropy table in which missing values are masked, and galindex's own columns have their units."""
    return _astropy_table(rows, str)


def _columns(rows: "Rows") -> Mapping[str, Any]:
    if not isinstance(rows, Mapping):
        names = dict.fromkeys(name for row in rows for name in row)
        rows = {name: [row.get(name) for row in rows] for name in names}
    return rows or {"id": []}  # Most formats cannot hold a table with no columns.


def _plain(value: Any) -> str | int | float | bool | None:
    """A Python scalar, or None for a missing value."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, dict | list | tuple):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = value.decode() if isinstance(value, bytes) else str(value)
    # A file name that is not valid Unicode holds surrogates, which no format can store.
    return text.encode(errors="backslashreplace").decode()


def _spreadsheet_cell(value: Any) -> Any:
    if value is None or (type(value) is float and math.isfinite(value)):
        return value
    cell = _plain(value)
    if isinstance(cell, str):
        cell = re.sub("\r\n?", "\n", cell)  # Some versions of csv leave a lone return unquoted.
        return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
    return value if isinstance(cell, float) else cell  # A float32 prints its own shortest digits.


def _typed_column(name: str, values: Any, escape: Callable[[str], str] = str) -> "np.ma.MaskedArray":
    """The narrowest of boolean, integer, float and text that holds every value."""
    import numpy as np

    is_id = name in ("id", "query")
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and not is_id:
        return np.ma.masked_invalid(values, copy=False)
    cells = [_plain(value) for value in values]
    missing = np.array([cell is None for cell in cells], bool)
    kinds = {type(cell) for cell in cells if cell is not None} or {_about(name).kind}
    exact_below = 2**53 if float in kinds else 2**63
    if is_id or str in kinds or any(isinstance(cell, int) and abs(cell) >= exact_below for cell in cells):
        texts = ["" if cell is None else escape(str(cell)) for cell in cells]
        lengths = [*map(len, texts)]
        padding = max(lengths, default=0) * len(texts) - sum(lengths)
        return np.ma.array(texts, object if padding > _MAX_PADDING + 8 * sum(lengths) else str, mask=missing)
    kind = float if float in kinds else int if int in kinds else bool
    return np.ma.array([0 if cell is None else cell for cell in cells], kind, mask=missing)


def _astropy_table(rows: "Rows", escape: Callable[[str], str]) -> "Table":
    from astropy.table import Column as FullColumn
    from astropy.table import MaskedColumn, Table

    columns = []
    for name, values in _columns(rows).items():
        cells = _typed_column(name, values, escape)
        details = {
            "name": escape(name),
            "meta": _details(name, "ucd"),
            **_details(name, "unit", "description"),
        }
        columns.append(
            MaskedColumn(cells, **details) if cells.mask.any() else FullColumn(cells.data, **details)
        )
    return Table(columns, copy=False)


def _about(name: str) -> Column:
    """What a file says of a column. Only a feature has a dot in its name, and its unit is in words."""
    if "." in name and (meaning := meaning_of(name)):
        return Column(str(meaning))
    return own_column(name) or Column(kind=str)


def _details(name: str, *wanted: str) -> dict[str, str]:
    return {key: value for key, value in _about(name)._asdict().items() if key in wanted and value}


def _escape(forbidden: re.Pattern[str], text: str) -> str:
    return forbidden.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _write_delimited(delimiter: str, rows: "Rows", path: Path, provenance: Mapping[str, str]) -> None:
    with open(path, "w", newline="", encoding="utf-8") as stream:
        write_csv(rows, stream, delimiter=delimiter)


def _write_ecsv(rows: "Rows", path: Path, provenance: Mapping[str, str]) -> None:
    table = to_astropy(rows)
    table.meta.update(provenance)
    with open(path, "w", newline="", encoding="utf-8") as stream:
        table.write(stream, format="ascii.ecsv")


def _write_fits(rows: "Rows", path: Path, provenance: Mapping[str, str]) -> None:
    import numpy as np
    from astropy.io import fits

    escape = partial(_escape, _OUTSIDE_FITS)
    table = _astropy_table(rows, escape)
    if len(table.columns) > _MAX_FITS_COLUMNS:
        raise GalindexError(
            f"FITS holds {_MAX_FITS_COLUMNS} columns, and this table has {len(table.columns)}. Use .parquet."
        )
    if (uneven := next((column for column in table.itercols() if column.dtype == object), None)) is not None:
        raise GalindexError(
            f"FITS would pad every value of column {uneven.name!r} to its longest, of "
            f"{max(map(len, np.asarray(uneven))):,} characters. Use .parquet, .vot or .csv."
        )
    for column in [column for column in table.itercols() if np.ma.is_masked(column)]:
        if column.dtype.kind in "bi":  # A gap needs a value that no cell has, and a boolean has none spare.
            table[column.name] = column.astype(np.int64)
            table[column.name].fill_value = np.iinfo(np.int64).min
    with quietly():  # Long keywords and unusual column names.
        unit = fits.table_to_hdu(table)
        for number, name in enumerate(table.colnames, 1):
            for key, text in _details(name, "ucd", "description").items():
                unit.header[f"{_FITS_KEYS[key]}{number}"] = escape(text)
        for key, value in provenance.items():
            unit.header[escape(key).upper()] = escape(value)
        unit.writeto(path, overwrite=True)


def _write_votable(rows: "Rows", path: Path, provenance: Mapping[str, str]) -> None:
    from astropy.io import votable

    escape = partial(_escape, _OUTSIDE_XML)
    with quietly(), open(path, "wb") as stream:  # Column names may not be XML identifiers.
        table = _astropy_table(rows, escape)
        for column in table.itercols():
            if column.dtype.kind == "b" and hasattr(column, "mask"):
                table[column.name] = column.astype("int16")  # astropy writes bits, which cannot be missing.
        document = votable.from_table(table)
        written = document.get_first_table()
        for field, id in zip(written.fields, _xml_ids(table.colnames), strict=True):
            field.ID = id
        written.infos.extend(
            votable.tree.Info(name=key, value=escape(text)) for key, text in provenance.items()
        )
        document.to_xml(stream)


def _xml_ids(names: Sequence[str]) -> list[str]:
    """astropy names columns by these when it reads. Its own are the same for `T > 3` and `T < 3`."""
    ids, taken = [], set(names)
    for name in names:
        spelled = _COMPARISON.sub(lambda found: f"_{_COMPARISONS[found[1]]}_", name)
        id = stem = _OUTSIDE_XML_ID.sub("_", spelled)
        number = 1
        while id != name and id in taken:
            id = f"{stem}_{(number := number + 1)}"
        taken.add(id)
        ids.append(id)
    return ids


def _write_parquet(rows: "Rows", path: Path, provenance: Mapping[str, str]) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    arrays = {name: pa.array(_typed_column(name, values)) for name, values in _columns(rows).items()}
    fields = [
        pa.field(name, array.type, metadata=_details(name, "ucd", "unit", "description"))
        for name, array in arrays.items()
    ]
    with open(path, "wb") as stream:
        pyarrow.parquet.write_table(pa.table(arrays, pa.schema(fields, dict(provenance))), stream)


_WRITERS: dict[str, Callable[["Rows", Path, Mapping[str, str]], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".ecsv": _write_ecsv,
    ".fits": _write_fits,
    ".vot": _write_votable,
    ".xml": _write_votable,
    ".parquet": _write_parquet,
}
