"""Whole-column operations on the cells of a catalogue, as Arrow arrays."""

import unicodedata
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()
_NO_TEXT = pa.scalar(None, TEXT)
_MISSING = pa.array(["", "nan", "na", "n/a", "#n/a", "<na>", "null", "-", "--", "---"], TEXT)
_NO_NUMBER = pa.array(r"? ?? ??? . .. ... … – — none indef \n #value! #div/0! #num!".split(), TEXT)  # noqa: SIM905
_NUMBER = r"(?i)^[-+−]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
COMMA_IN_NUMBER = r"^[-+−]?\d[\d.,\pZ']*,[\d.]*\d$"  # a number, but which one is unclear
_EXACT_INTEGERS = 2.0**53  # Beyond it float64, and so a reader of JSON, drops digits.
_SAMPLE = 1_000


def is_text(cells: pa.Array) -> bool:
    return cells.type == TEXT


def first_true(flags: pa.Array) -> int | None:
    row = pc.index(flags, True).as_py()
    return None if row < 0 else row


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern)


def map_distinct(text: pa.Array, function: Callable[[str], str]) -> pa.Array:
    """Apply a Python function once to each distinct value."""
    encoded = pc.dictionary_encode(text)
    return pa.array(map(function, encoded.dictionary.to_pylist()), TEXT).take(encoded.indices)


def as_text(cells: pa.Array) -> pa.Array:
    """Trimmed NFC text, with null for an empty cell."""
    text = pc.utf8_trim_whitespace(cells.cast(TEXT))
    accented = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    if accented.true_count:
        composed = map_distinct(text.filter(accented), lambda value: unicodedata.normalize("NFC", value))
        text = pc.replace_with_mask(text, accented, composed)
    return _blank_out(text, pc.equal(pc.binary_length(text), 0))


def as_present_text(cells: pa.Array) -> pa.Array:
    """Like `as_text`, with null also for the usual spellings of "missing"."""
    text = as_text(cells)
    return _blank_out(text, pc.is_in(pc.ascii_lower(text), _MISSING))


def _blank_out(text: pa.Array, unwanted: pa.Array) -> pa.Array:
    return pc.if_else(unwanted, _NO_TEXT, text) if unwanted.true_count else text


def as_numbers(cells: pa.Array) -> pa.Array:
    """float64, with null for a cell that holds no finite number."""
    if cells.type == pa.float32():
        cells = cells.cast(TEXT)  # By way of its shortest digits 0.1 stays 0.1, not 0.10000000149.
    try:
        cells[:_SAMPLE].cast(pa.float64(), safe=False)  # A cast that fails is slow, so try a few first.
        numbers = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        numerals = pc.if_else(matches(cells, _NUMBER), cells, _NO_TEXT)
        numbers = pc.replace_substring(numerals, "−", "-").cast(pa.float64())
    return pc.if_else(pc.is_finite(numbers), numbers, None)


def first_non_number(text: pa.Array, numbers: pa.Array) -> int | None:
    """The first row for which `as_numbers` found words, rather than nothing or an infinity."""
    suspect = pc.and_(text.is_valid(), numbers.is_null())
    if not suspect.true_count:
        return None
    return first_true(pc.invert(matches(text, _NUMBER)))


def as_values(cells: pa.Array, *, among_numbers: bool = False) -> pa.Array:
    """The column as booleans, integers, finite floats or text: whichever keeps every value intact.

    A few words among numbers stay words, and the numbers stay numbers. There, "?" and the like are missing.
    """
    if pa.types.is_boolean(cells.type):
        return cells
    if pa.types.is_floating(cells.type):
        return as_numbers(cells)
    if pa.types.is_integer(cells.type):
        return cells.cast(TEXT) if _is_huge(as_numbers(cells)).true_count else cells

    text = as_present_text(cells)
    numbers, words = as_numbers(text), None
    if first_non_number(text, numbers) is not None:
        meant = _blank_out(text, pc.is_in(pc.ascii_lower(text), _NO_NUMBER))
        words = _blank_out(meant, matches(meant, _NUMBER))
        if matches(words, COMMA_IN_NUMBER).true_count:
            return text
        if words.is_valid().true_count >= numbers.is_valid().true_count and not among_numbers:
            lower = pc.ascii_lower(meant).drop_null()
            are_flags = len(lower) and not pc.is_in(lower, pa.array(["true", "false"], TEXT)).false_count
            return pc.equal(pc.ascii_lower(meant), "true") if are_flags else text

    whole, huge = pc.equal(pc.floor(numbers), numbers), _is_huge(numbers)
    zero_padded = matches(text.filter(whole), r"^[-+]?0\d+$")
    if zero_padded.true_count or matches(text.filter(huge), r"^[-+]?\d+$").true_count:
        return text
    numbers = numbers if whole.false_count or huge.true_count else numbers.cast(pa.int64())
    if words is None or words.null_count == len(words):
        return numbers
    return pa.UnionArray.from_sparse(words.is_valid().cast(pa.int8()), [numbers, words])


def _is_huge(numbers: pa.Array) -> pa.Array:
    return pc.greater_equal(pc.abs(numbers), _EXACT_INTEGERS)
