"""The id and the label of each row of a catalogue."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from galindex.catalogues.cells import (
    TEXT,
    as_numbers,
    as_present_text,
    as_text,
    first_non_number,
    first_true,
    is_text,
    map_distinct,
    matches,
)
from galindex.catalogues.formats import Column
from galindex.catalogues.labels import chosen_spellings, label_key
from galindex.errors import GalindexError

_SAMPLE_ROWS = 1000
_ROUNDED_ID = r"(?i)^(\d[.,]\d+e\+?\d+|\de\+\d+|\d{16,}\.0)$"


def holds_paths(column: Column) -> bool:
    """Whether the cells are the paths of image files, with their folders."""
    if not is_text(column.cells) or not matches(column.cells[:_SAMPLE_ROWS], r"[/\\]").true_count:
        return False
    from galindex.images.formats import split_name

    return all(split_name(cell)[1] for cell in as_text(column.cells[:_SAMPLE_ROWS]).drop_null().to_pylist())


def read_ids(column: Column, *, are_files: bool) -> pa.Array:
    ids = as_text(_whole_numbers(column) if pa.types.is_floating(column.cells.type) else column.cells)
    if (row := first_true(ids.is_null())) is not None:
        raise GalindexError(
            f"row {row + 1} has nothing in column {column.name!r}. Fill it in or remove the row."
        )
    if (row := first_true(matches(ids, _ROUNDED_ID))) is not None:
        raise _lost_digits(column, row)
    if are_files:
        from galindex.images.formats import id_of

        return as_text(map_distinct(pc.replace_substring_regex(ids, r"^.*[/\\]", ""), id_of)).fill_null("")
    if not pc.ends_with(ids, ".0").false_count:  # Whole numbers that passed through a column of floats.
        return pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
    return ids


def _whole_numbers(column: Column) -> pa.Array:
    numbers = column.cells.to_numpy(zero_copy_only=False)
    missing = np.isnan(numbers)
    exact = (np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)) & (numbers == np.floor(numbers))
    if (row := first_true(pa.array(~exact & ~missing))) is not None:
        raise _lost_digits(column, row)
    return pa.array(numbers, mask=missing).cast(pa.int64())


def _lost_digits(column: Column, row: int) -> GalindexError:
    return GalindexError(
        f"the id {column.cells[row].as_py()} in row {row + 1} of column {column.name!r} was stored as a "
        "floating-point number, which loses digits. Export the original table again with the ids as text."
    )


def read_labels(column: Column, classes: Mapping[str, tuple[float, float]] | None) -> pa.DictionaryArray:
    text = as_present_text(column.cells)
    if not classes:
        spellings = chosen_spellings(pc.unique(text).drop_null().to_pylist())
        return pc.dictionary_encode(map_distinct(text, lambda label: spellings[label_key(label)]))
    numbers = as_numbers(text)
    # An index keeps its `classes`, and later tables (corrections, a test set) may give them by name.
    words = map_distinct(pc.if_else(numbers.is_null(), text, None), label_key)
    named = pc.index_in(words, pa.array([*map(label_key, classes)], TEXT))
    if (row := first_non_number(pc.if_else(named.is_null(), text, None), numbers)) is not None:
        raise GalindexError(
            f"row {row + 1} has {text[row].as_py()!r} in column {column.name!r}, but the config's `classes` "
            f"needs numbers or one of {', '.join(classes)}. Correct it, choose a numeric column with "
            "`label_column=`, or build with a config that says `classes: null`."
        )
    values = numbers.to_numpy(zero_copy_only=False)
    within = [(values >= lowest) & (values <= highest) for lowest, highest in classes.values()]
    chosen = np.select(within, list(range(len(classes))), named.fill_null(-1).to_numpy())
    names = pa.array([*classes], TEXT)
    return pc.dictionary_encode(names).take(pa.array(chosen, mask=chosen < 0))


def one_label_per_id(ids: pa.Array, labels: pa.DictionaryArray) -> pa.DictionaryArray:
    """Give every row of a repeated id that id's label, and refuse an id that has two."""
    # Sorting takes a quarter of the memory of a hash table.
    galaxy = pc.rank(ids, tiebreaker="dense").to_numpy()
    if galaxy.max() == len(ids):
        return labels
    own = labels.indices.fill_null(-1).to_numpy()
    of_galaxy = np.full(len(ids) + 1, -1, own.dtype)
    np.maximum.at(of_galaxy, galaxy, own)
    shared = of_galaxy[galaxy]
    if (row := first_true(pa.array((own >= 0) & (own != shared)))) is not None:
        other = int(np.argmax((galaxy == galaxy[row]) & (own == shared[row])))
        raise GalindexError(
            f"the id {ids[row].as_py()!r} has two labels, {labels[row].as_py()!r} in row {row + 1} and "
            f"{labels[other].as_py()!r} in row {other + 1}. Keep one of them."
        )
    return pa.DictionaryArray.from_arrays(pa.array(shared, mask=shared < 0), labels.dictionary)
