"""Load a table of any supported format as a list of Arrow columns."""

import csv
import gzip
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from galindex.catalogues import frames
from galindex.catalogues.astronomical import read_astronomical
from galindex.catalogues.cells import TEXT
from galindex.catalogues.delimited import first_lines, read_delimited
from galindex.catalogues.limits import check_file, check_size, check_width, is_gzipped
from galindex.errors import GalindexError, MissingLibraryError
from galindex.parallel.host import quietly

if TYPE_CHECKING:
    from astropy.table import Table

_LONGEST_ARRAY = 16  # Room for a value in each band, but not for a spectrum.
_NOT_UTF8 = (
    "it is not text in a known encoding. Save it as CSV UTF-8, or give it the suffix of its real format."
)


@dataclass(eq=False)
class Column:
    """Booleans, numbers or text in one piece; picking rows from a chunked array copies it whole.

    `frame` holds `SkyCoord`'s keywords, if the file says what frame a longitude or latitude is in.
    """

    name: str
    cells: pa.Array
    unit: str = ""
    frame: dict[str, Any] | None = None


def load_file(path: Path, key_names: Sequence[str]) -> list[Column]:
    """The columns of a file, by its suffix. `key_names` help to find the header of a text table."""
    suffix = (Path(path.stem) if is_gzipped(path) else path).suffix.lower()
    with _explaining_failures():
        check_file(path)
        if suffix in (".fits", ".fit", ".fts"):
            return load_table(_read_fits(path))
        if suffix in (".vot", ".votable", ".xml"):
            return _read_votable(path)
        if suffix in (".parquet", ".pq"):
            table = _read_parquet(path)
            header = (table.schema.metadata or {}).get(b"table_meta_yaml", b"").decode().split("\n")
            return _described_by(header, _from_arrow(table, {}))
        text = _read_text(path)
        if (known := read_astronomical(text, path)) is not None:
            return load_table(known)
        comments = takewhile(lambda line: line.startswith("#"), first_lines(text))
        header = [line[2:] for line in comments if line[1:2] != "#"][1:] if text.startswith("# %ECSV") else []
        # ECSV is a text table under a YAML comment, and pyarrow reads the rows far faster than astropy.
        return _described_by(header, _from_arrow(*read_delimited(text, key_names)))


def load_table(table: "pa.Table | Table") -> list[Column]:
    """The columns of a pandas, pyarrow or astropy table."""
    with _explaining_failures():
        if hasattr(table, "select_dtypes"):
            table = _from_pandas(table)
        if isinstance(table, pa.Table):
            return _from_arrow(table, {})
        from astropy.table import Table, represent_mixins_as_columns

        if not isinstance(table, Table):
            raise GalindexError(
                f"it is a {type(table).__name__}. Give a path, or a pandas, astropy or pyarrow table."
            )
        check_width(len(table.columns))
        plain = represent_mixins_as_columns(table)
        columns = [
            column
            for name, values in plain.columns.items()
            for column in _flatten(name, _numpy_to_arrow(values), str(values.unit or ""))
        ]
        old = [name for name in plain.colnames if "B1950" in (plain[name].description or "")]
        described = {name: {"frame": "fk4"} for name in old}
        return _in_frames(columns, described | frames.in_meta(plain.meta, plain.colnames))


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        with quietly():  # astropy remarks on every departure from a standard.
            yield
    except GalindexError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise GalindexError(f"it cannot be opened ({error.strerror}). Check the path.") from error
    except ImportError as error:
        raise MissingLibraryError(str(error)) from error
    except csv.Error as error:
        raise GalindexError("it has a line too long for a table. Check that it is the right file.") from error
    except Exception as error:  # The parsers share no base class for a damaged file.
        if isinstance(error, UnicodeError) or "invalid utf8" in str(error).lower():
            raise GalindexError(_NOT_UTF8) from error
        raise GalindexError(
            f"it cannot be read ({str(error)[:200]}). Check that it is complete and has the right suffix."
        ) from error


def _open_binary(path: Path) -> Any:
    return gzip.open(path) if is_gzipped(path) else open(path, "rb")


def _from_pandas(frame: Any) -> pa.Table:
    """A named index is a column too. Arrow would refuse a column of mixed objects, so those become text."""
    frame = (
        frame.reset_index()
        if any(name and name not in frame.columns for name in frame.index.names)
        else frame
    )
    arrays = [
        pa.array(
            cells.astype("string")
            if cells.dtype == object and cells.dropna().map(type).nunique() > 1
            else cells,
            from_pandas=True,
        )
        for _, cells in frame.items()
    ]
    return pa.table(arrays, [*map(str, frame.columns)])


def _read_text(path: Path) -> str:
    from bs4 import UnicodeDammit

    with _open_binary(path) as stream:
        text = UnicodeDammit(stream.read(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text[:1000]:
        raise UnicodeError
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_fits(path: Path) -> "Table":
    from astropy.io import fits
    from astropy.table import Table

    with _open_binary(path) as stream, fits.open(stream, memmap=False) as units:
        for unit in units:
            if isinstance(unit, fits.BinTableHDU | fits.TableHDU) and unit.name != "LDAC_IMHEAD":
                check_size(unit.size)
                return Table.read(unit, unit_parse_strict="silent")
    raise GalindexError("this FITS file holds no table. Give the catalogue, not an image.")


def _read_votable(path: Path) -> list[Column]:
    from astropy.io import votable

    with _open_binary(path) as stream:
        _check_votable_header(stream)
        stream.seek(0)
        document = votable.parse(stream, verify="ignore", table_number=0)
    columns = load_table(document.get_first_table().to_table(use_names_over_ids=True))
    return _in_frames(columns, frames.in_votable(document))


def _check_votable_header(stream: Any) -> None:
    fields = rows = 0
    for _, element in ElementTree.iterparse(stream, ["start"]):
        tag = element.tag.rpartition("}")[2]
        fields += tag == "FIELD"
        rows = int(element.get("nrows", rows))
        if tag == "STREAM" and "href" in element.attrib:  # astropy would fetch it.
            raise GalindexError("its rows are stored elsewhere. Save the VOTable with its data inside.")
        if tag in ("STREAM", "TABLEDATA"):
            break
    check_width(fields)
    check_size(8 * rows * fields)


def _read_parquet(path: Path) -> pa.Table:
    import pyarrow.parquet

    with _open_binary(path) as stream:
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
        layout = file.metadata
        check_width(layout.num_columns)
        encoded = sum(layout.row_group(n).total_byte_size for n in range(layout.num_row_groups))
        check_size(max(encoded, 8 * layout.num_rows * layout.num_columns))
        return file.read(use_threads=False)


def _described_by(yaml: list[str], columns: list[Column]) -> list[Column]:
    """With the units and frames of a header that astropy wrote."""
    if not any(yaml):
        return columns
    from astropy.table.meta import get_header_from_yaml

    header = get_header_from_yaml(yaml)
    units = {column["name"]: column.get("unit", "") for column in header["datatype"]}
    for column in columns:
        column.unit = units.get(column.name) or column.unit
    return _in_frames(columns, frames.in_meta(header.get("meta") or {}, units))


def _in_frames(columns: list[Column], known: frames.Frames) -> list[Column]:
    for column in columns:
        column.frame = known.get(column.name)
    return columns


def _from_arrow(table: pa.Table, units: dict[str, str]) -> list[Column]:
    table = table.flatten()
    check_width(table.num_columns)
    columns: list[Column] = []
    for field in table.schema:
        unit = units.get(field.name) or (field.metadata or {}).get(b"unit", b"").decode()
        cells, table = table.column(0), table.remove_column(0)  # Frees each column once it is copied.
        if pa.types.is_string(cells.type):
            cells = cells.cast(TEXT)
        columns += _flatten(field.name, cells.combine_chunks(), unit)
    return columns


def _numpy_to_arrow(column: Any) -> pa.Array:
    values, missing = np.asarray(column).ravel(), np.ma.getmaskarray(column).ravel()
    if values.dtype.kind in "biufSU":
        cells = pa.array(values.astype(values.dtype.newbyteorder("=")), mask=missing)
    else:
        texts = [None if value is None else str(value) for value in values]
        cells = pa.array(texts, TEXT, mask=missing)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.cast(TEXT).combine_chunks()
    if values.dtype.kind == "S":
        cells = cells.cast(TEXT)
    return cells if column.ndim == 1 else pa.FixedSizeListArray.from_arrays(cells, np.prod(column.shape[1:]))


def _flatten(name: str, cells: pa.Array, unit: str) -> list[Column]:
    """One column for each element of a short array, and none for values that have no text form."""
    name, kind = name.strip(), cells.type
    if pa.types.is_dictionary(kind):
        return _flatten(name, cells.dictionary_decode(), unit)
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        length = pc.max(pc.list_value_length(cells)).as_py() or 0
        return [
            column
            for n in range(length if length <= _LONGEST_ARRAY else 0)
            for column in _flatten(
                f"{name}_{n + 1}", pc.list_slice(cells, n, n + 1, return_fixed_size_list=True).values, unit
            )
        ]
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return [Column(name, cells, unit)]
    try:
        return [Column(name, cells.cast(TEXT), unit)]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return []
