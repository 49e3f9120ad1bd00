"""A user's table of galaxies: ids, labels, sky positions and whatever else it holds."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from galindex.catalogues.cells import as_numbers, as_text, as_values, is_text
from galindex.catalogues.formats import Column, load_file, load_table
from galindex.catalogues.identity import holds_paths, one_label_per_id, read_ids, read_labels
from galindex.catalogues.names import LabelChoices
from galindex.catalogues.own_columns import RESERVED_SUFFIX, is_reserved
from galindex.catalogues.positions import find_positions
from galindex.errors import GalindexError, MissingLibraryError

if TYPE_CHECKING:
    from astropy.table import Table

_FILE_COLUMNS = (
    *("file", "filename", "file_name", "file name", "path", "filepath", "file_path"),
    *("image", "image_file", "image_path", "image_name", "cutout"),
)
_NAME_COLUMNS = ("name", "objid", "object_id", "iauname", "source_id", "targetid")
_LISTED_COLUMNS = 60


class Entry(NamedTuple):
    """One row. `ra` and `dec` are degrees, and `columns` leaves out missing values."""

    id: str
    label: str | None
    ra: float | None
    dec: float | None
    columns: dict[str, str | int | float | bool]


class Catalogue:
    """The rows of a table in their original order, repeats included. `read_catalogue` makes one."""

    def __init__(
        self,
        name: str,
        *,
        ids: pa.Array,
        files: pa.Array | None,
        labels: pa.Array | None,
        sky: tuple[pa.Array, pa.Array] | None,
        columns: dict[str, pa.Array],
        units: Mapping[str, str],
    ) -> None:
        self.name, self._units = name, units
        self.has_labels, self.has_positions = labels is not None, sky is not None
        self.classes: list[str] = [] if labels is None else labels.dictionary.to_pylist()
        self._ids, self._files, self._columns = ids, files, columns
        absent = pa.nulls(len(ids))
        self._labels = absent if labels is None else labels
        self._ra, self._dec = sky or (absent, absent)

    def __len__(self) -> int:
        return len(self._ids)

    @cached_property
    def ids(self) -> list[str]:
        return self._ids.to_pylist()

    @cached_property
    def files(self) -> list[str] | None:
        """The file column, if there is one, with "" for an empty cell."""
        return None if self._files is None else self._files.fill_null("").to_pylist()

    @property
    def column_names(self) -> Collection[str]:
        return self._columns.keys()

    def align(self, known: Collection[str], holds_numbers: Callable[[str], bool]) -> None:
        """Spell the columns as an index with the `known` ones does, and read a lone "?" as it would."""
        spellings = {name.casefold(): name for name in known if name not in self._columns}
        aligned = {}
        for name, cells in self._columns.items():
            name = name if name in known else spellings.pop(name.casefold(), name)
            is_doubtful = is_text(cells) and name in known and holds_numbers(name)
            aligned[name] = as_values(cells, among_numbers=True) if is_doubtful else cells
        self._columns = aligned

    def classes_among(self, rows: np.ndarray) -> list[str]:
        """The labels that occur in the rows marked True."""
        return self._labels.filter(pa.array(rows)).unique().drop_null().to_pylist() if self.has_labels else []

    def entries(self, rows: Sequence[int]) -> list[Entry]:
        wanted = pa.array(np.asarray(rows, dtype=np.int64))
        arrays = (self._ids, self._labels, self._ra, self._dec, *self._columns.values())
        return [
            Entry(
                id, label, ra, dec, {n: v for n, v in zip(self._columns, rest, strict=True) if v is not None}
            )
            for id, label, ra, dec, *rest in zip(*(a.take(wanted).to_pylist() for a in arrays), strict=True)
        ]

    def numbers(self, name: str, option: str) -> tuple[np.ndarray, str]:
        """A column that `option` named, with NaN for a cell that holds no number; and its unit, or ""."""
        columns = [Column(own, cells) for own, cells in self._columns.items()]
        if (column := _find(columns, name) or _find(columns, name + RESERVED_SUFFIX)) is None:
            raise GalindexError(f"{self.name}: {_no_such_column(columns, name, option)}")
        cells = column.cells.field(0) if pa.types.is_union(column.cells.type) else column.cells
        unit = self._units.get(column.name.removesuffix(RESERVED_SUFFIX), "")
        return as_numbers(cells).to_numpy(zero_copy_only=False), unit

    def position(self, row: int) -> list[float] | None:
        ra, dec = self._ra[row].as_py(), self._dec[row].as_py()
        return None if ra is None or dec is None else [ra, dec]

    def positions(self) -> list[tuple[str, float, float]]:
        """The id, ra and dec of every row that has a position."""
        placed = self._ra.is_valid()
        if not placed.true_count:
            raise GalindexError(
                f"{self.name}: no sky positions were found. Name them with `ra_column=` and `dec_column=`."
            )
        arrays = (self._ids, self._ra, self._dec)
        return list(zip(*(array.filter(placed).to_pylist() for array in arrays), strict=True))


def read_catalogue(
    path: "str | os.PathLike[str] | pa.Table | Table",
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    ra_column: str | None = None,
    dec_column: str | None = None,
    classes: Mapping[str, tuple[float, float]] | None = None,
    usual: LabelChoices | None = None,
    needed: str | None = None,
) -> Catalogue:
    """Read a table from a file, or take an astropy or pyarrow table.

    A column that is not named is the first of the `usual` ones that the table has; failing those, `id`, a
    column of file names or the only one like `name`; and `label`, which may be absent. `needed` is a label
    column whose name the user cannot choose. `classes` gives each class an inclusive range of a numeric
    label column; the first match wins.
    """
    name, usual = (
        os.fspath(path) if isinstance(path, str | os.PathLike) else "the catalogue",
        usual or LabelChoices(),
    )
    try:
        if isinstance(path, str | os.PathLike):
            keys = [id_column] if id_column else [*usual.id_columns, "id", *_FILE_COLUMNS, *_NAME_COLUMNS]
            columns = load_file(Path(path).expanduser(), [key.strip().casefold() for key in keys])
        else:
            columns = load_table(path)
        if needed and not _find(columns, needed):
            raise GalindexError(f"it has no column {needed!r}. Add one, beside the ids.")
        return _interpret(
            name, columns, id_column, needed or label_column, (ra_column, dec_column), classes, usual
        )
    except MissingLibraryError:
        raise
    except GalindexError as error:
        raise GalindexError(f"{name}: {error}") from error.__cause__
    finally:
        pa.default_memory_pool().release_unused()  # The parsed text outweighs what is kept.


def _interpret(
    name: str,
    columns: list[Column],
    id_column: str | None,
    label_column: str | None,
    sky_columns: tuple[str | None, str | None],
    classes: Mapping[str, tuple[float, float]] | None,
    usual: LabelChoices,
) -> Catalogue:
    def first(names: Sequence[str]) -> Column | None:
        return next(filter(None, (_find(columns, name) for name in names)), None)

    if all(
        _find(columns, own) for own in ("id", "ingest_run", "label_source")
    ):  # an export, perhaps corrected
        usual = LabelChoices()
    file = next((c for key in _FILE_COLUMNS if (c := _find(columns, key)) and is_text(c.cells)), None)
    key = first([id_column]) if id_column else first([*usual.id_columns, "id"]) or file
    if not (key or id_column or usual.id_columns):
        named = [column for name in _NAME_COLUMNS if (column := _find(columns, name))]
        key = named[0] if len(named) == 1 else None
    if key is None:
        raise _no_such_column(columns, id_column or [*usual.id_columns, "id"][0], "`id_column=`")
    label = first([label_column] if label_column else [*usual.label_columns, "label"])
    if label is None and label_column:
        raise _no_such_column(columns, label_column, "`label_column=`")
    _drop_empty_rows(columns, key)

    are_files = key is file or holds_paths(key)
    file, ids = key if are_files else file, read_ids(key, are_files=are_files)
    labels = one_label_per_id(ids, read_labels(label, classes)) if label else None
    used = [key] if key is not file else []
    if label and label.name.casefold() == "label":
        used.append(label)

    ra, dec = first(usual.ra_columns), first(usual.dec_columns)
    if any(sky_columns):
        ra, dec = (
            _named_axis(columns, name, axis) for name, axis in zip(sky_columns, ("ra", "dec"), strict=True)
        )
    positions = find_positions(columns, (ra, dec) if ra and dec else None, name)
    sky, used = (positions[:2], [*used, *positions.replaced]) if positions else (None, used)
    others = _other_columns(columns, used)
    files = as_text(file.cells) if file else None
    return Catalogue(
        name,
        ids=ids,
        files=files,
        labels=labels,
        sky=sky,
        columns=others,
        units={column.name: column.unit for column in columns},
    )


def _find(columns: list[Column], name: str) -> Column | None:
    """The column of that name; case counts only where it tells two columns apart."""
    name = name.strip()
    alike = [column for column in columns if column.name.casefold() == name.casefold()]
    found = [column for column in alike if column.name == name] or alike
    if len(found) > 1:
        raise GalindexError(f"it has {len(found)} columns called {name!r}. Rename all but one.")
    return found[0] if found else None


def _no_such_column(columns: list[Column], name: str, option: str) -> GalindexError:
    names = [repr(column.name[:40]) for column in columns if column.name]
    listed = ", ".join(names[:_LISTED_COLUMNS]) + (", ..." if len(names) > _LISTED_COLUMNS else "")
    return GalindexError(f"it has no column {name!r}. Choose one with {option}: {listed}.")


def _drop_empty_rows(columns: list[Column], key: Column) -> None:
    empty = as_text(key.cells).is_null()
    for column in columns:
        if not empty.true_count:
            break
        empty = pc.and_(empty, as_text(column.cells).is_null())
    if not empty.false_count:
        raise GalindexError("it has no rows. Give a table with one row for each galaxy.")
    if empty.true_count:
        for column in columns:
            column.cells = column.cells.filter(pc.invert(empty))


def _named_axis(columns: list[Column], name: str | None, axis: str) -> Column:
    if not name:
        raise GalindexError("`ra_column=` and `dec_column=` go together. Give both.")
    if (column := _find(columns, name)) is None:
        raise _no_such_column(columns, name, f"`{axis}_column=`")
    return column


def _other_columns(columns: list[Column], used: list[Column]) -> dict[str, pa.Array]:
    others: dict[str, pa.Array] = {}
    for number, column in enumerate(columns, 1):
        if column in used:
            continue
        name = column.name or f"column_{number}"
        if is_reserved(name):
            name += RESERVED_SUFFIX
        while name in others:
            name += f"_{number}"
        others[name] = as_values(column.cells)
    return others
