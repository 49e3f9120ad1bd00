"""Filter galaxies by a condition on their columns. The condition is parsed, and never executed."""

import ast
import difflib
import operator
import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cache, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from galindex.catalogues.abbreviation import abbreviated
from galindex.catalogues.labels import label_key
from galindex.catalogues.own_columns import CUTOUT_COLUMNS, TRAIT_COLUMNS
from galindex.errors import DamagedIndexError, GalindexError

MAX_LENGTH = 20_000
MAX_DEPTH = 50

_ARITHMETIC = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide}
_ORDERINGS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_TOKENS = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`(?P<column>[^`]*)`"""
    r"|(?P<dotted>(?<![\w.])[a-z][a-z_-]*\.[A-Za-z]\w*)"
    r"|(?P<word>\b(?:AND|OR|NOT|IN|IS|class|lambda)\b)|(?P<slip>[&|~]|(?<![=!<>])=(?!=)|!(?!=))|\n"
)
_SLIPS = {"=": "==", "&": "and", "|": "or", "~": "not", "!": "not"}
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep. Simplify it"


class _Truth(NamedTuple):
    """SQL's three-valued logic: where a value is missing, a condition neither holds nor fails."""

    holds: np.ndarray
    fails: np.ndarray

    def negated(self) -> "_Truth":
        return _Truth(self.fails, self.holds)

    def both(self, other: "_Truth") -> "_Truth":
        return _Truth(self.holds & other.holds, self.fails | other.fails)

    def either(self, other: "_Truth") -> "_Truth":
        return _Truth(self.holds | other.holds, self.fails & other.fails)


class _Operand(NamedTuple):
    values: np.ndarray
    shown: str
    literal: str | int | float | None = None
    is_label: bool = False
    is_list: bool = False  # of words between commas, where none is a value too

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind == "S"

    @property
    def present(self) -> np.ndarray:
        if self.literal is not None:
            return np.array(True)
        if self.is_list:
            return np.ones(self.values.shape, bool)
        return self.values != b"" if self.is_text else np.isfinite(self.values)


def matching(
    expression: str,
    column: Callable[[str], np.ndarray],
    names: Collection[str],
    *,
    labels: Collection[str] | None = None,
) -> np.ndarray:
    """Which rows satisfy `expression`, as booleans."""
    return verdicts(expression, column, names, labels=labels).holds


def verdicts(
    expression: str,
    column: Callable[[str], np.ndarray],
    names: Collection[str],
    *,
    labels: Collection[str] | None = None,
) -> _Truth:
    """Where `expression` holds, and where it fails.

    `column(name)` gives float64 with NaN for missing, or UTF-8 bytes with b"" for missing. `labels` are the
    distinct values of the `label` column, against which a label in the expression is resolved.
    """
    try:
        tree, quoted_names = _parse(expression, names)
        with np.errstate(all="ignore"):
            truth = _Evaluator(cache(column), names, quoted_names, labels).condition(tree)
        if np.ndim(truth.holds) == 0:
            raise GalindexError("it names no column. Write a condition such as redshift < 0.1")
        return truth
    except DamagedIndexError:
        raise
    except GalindexError as error:
        shown = expression if len(expression) <= 80 else f"{expression[:77]}..."
        raise GalindexError(f"the filter {shown!r}: {error}.") from None


def _parse(expression: str, names: Collection[str]) -> tuple[ast.expr, dict[str, str]]:
    """The syntax tree, and the column behind each placeholder for a name that Python would not accept."""
    if len(expression) > MAX_LENGTH:
        raise GalindexError(f"it is longer than the limit of {MAX_LENGTH:,} characters. Shorten it")
    quoted_names: dict[str, str] = {}

    def to_python(token: re.Match[str]) -> str:
        if token["slip"]:
            raise GalindexError(f"write `{_SLIPS[token[0]]}` in place of `{token[0]}`")
        if token["word"] and token[0].isupper():
            return token[0].lower()
        if token["word"] or token["dotted"] or token["column"] is not None:
            before, name = "", token["word"] or token["dotted"] or token["column"]
            while token["dotted"] and "-" in name and name not in names:  # a hyphen that is a minus
                first, _, name = name.partition("-")
                before += f"{first}-"
            placeholder = f"_quoted_{len(quoted_names)}_"
            quoted_names[placeholder] = name
            return f" {before}{placeholder} "
        return token["text"] or " "

    try:
        tree = ast.parse(
            _TOKENS.sub(to_python, unicodedata.normalize("NFC", expression)).strip(), mode="eval"
        )
    except (RecursionError, MemoryError):
        raise GalindexError(_TOO_DEEP) from None
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            raise GalindexError(_TOO_DEEP) from None
        raise GalindexError(
            "it is not a complete condition, such as label == 'spiral' and redshift < 0.1. Put text and "
            "numbers with leading zeros in quotes, and unusual column names in `backticks`"
        ) from None

    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise GalindexError(_TOO_DEEP)
    return tree.body, quoted_names


def _both_present(left: _Operand, right: _Operand) -> np.ndarray:
    """NumPy is slow to combine an array of booleans with a single one, and a literal is always present."""
    if left.literal is not None:
        return right.present
    return left.present if right.literal is not None else left.present & right.present


def _truth(outcome: Any, present: np.ndarray) -> _Truth:
    return _Truth(outcome & present, np.logical_not(outcome) & present)


def _literal(value: str | int | float) -> _Operand:
    if isinstance(value, str):
        return _Operand(np.array(abbreviated(value.encode(errors="backslashreplace"))), repr(value), value)
    if abs(value) > np.finfo(float).max.item():
        raise GalindexError("one of its numbers is too large. Put it in quotes if it is an id")
    return _Operand(np.array(float(value)), repr(value), value)


class _Evaluator:
    def __init__(
        self,
        column: Callable[[str], np.ndarray],
        names: Collection[str],
        quoted_names: dict[str, str],
        labels: Collection[str] | None,
    ) -> None:
        self._column, self._names, self._quoted_names = column, names, quoted_names
        self._labels = None if labels is None else {label_key(label): label for label in labels}

    def condition(self, node: ast.expr) -> _Truth:
        match node:
            case ast.BoolOp(op, parts):
                return reduce(
                    _Truth.both if isinstance(op, ast.And) else _Truth.either, map(self.condition, parts)
                )
            case ast.UnaryOp(ast.Not(), operand):
                return self.condition(operand).negated()
            case ast.Compare(first, ops, rest):
                links = zip(ops, pairwise([first, *rest]), strict=True)
                return reduce(_Truth.both, (self._comparison(left, op, right) for op, (left, right) in links))
        flag = self._operand(node)
        if flag.is_text or isinstance(node, ast.Constant | ast.BinOp):
            raise GalindexError(f"{flag.shown} is not a condition. Compare it with something")
        return _truth(flag.values != 0, flag.present)

    def _comparison(self, left_node: ast.expr, op: ast.cmpop, right_node: ast.expr) -> _Truth:
        left = self._operand(left_node)
        if isinstance(op, ast.Is | ast.IsNot):
            if not (isinstance(right_node, ast.Constant) and right_node.value is None):
                raise GalindexError("`is` goes only with None. Use == to compare values")
            present = left._replace(is_list=False).present
            truth = _Truth(~present, present)
        elif isinstance(op, ast.In | ast.NotIn):
            truth = self._membership(left, right_node)
        else:
            right, ordering = self._operand(right_node), _ORDERINGS.get(type(op))
            if ordering is None:
                left, right = self._as_kind_of(left, right), self._as_kind_of(right, left)
            left, right = _comparable(left, right)
            truth = _truth((ordering or operator.eq)(left.values, right.values), _both_present(left, right))
        return truth.negated() if isinstance(op, ast.IsNot | ast.NotIn | ast.NotEq) else truth

    def _membership(self, left: _Operand, node: ast.expr) -> _Truth:
        if (
            isinstance(node, ast.Name)
            and left.is_text
            and left.literal
            and (words := self._operand(node)).is_list
        ):
            lists, which = np.unique(words.values, return_inverse=True)
            return _truth(
                np.array([left.values.item() in one.split(b",") for one in lists.tolist()], bool)[which],
                words.present,
            )
        # In ("spiral") the brackets leave a bare literal.
        items = node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]
        choices = [self._as_kind_of(self._operand(item), left) for item in items]
        if not all(choice.is_text for choice in choices):
            choices = [*map(self._operand, items)]
        for choice in choices:
            if choice.literal is None:
                raise GalindexError("`in` needs a list of values, such as label in ['spiral', 'irregular']")
            left, _ = _comparable(left, choice)
        if not choices:
            return _truth(False, left.present)
        # np.isin would sort the whole column.
        ordered = np.sort([choice.values for choice in choices])
        nearest = ordered.take(np.searchsorted(ordered, left.values), mode="clip")
        return _truth(nearest == left.values, left.present)

    def _as_kind_of(self, operand: _Operand, other: _Operand) -> _Operand:
        """A literal as the column that it is tested against would spell it."""
        if operand.literal is None:
            return operand
        if other.is_label:
            return _literal(self._known_label(str(operand.literal)))
        if other.is_text and isinstance(operand.literal, int):
            return _literal(str(int(operand.literal)))
        return operand

    def _known_label(self, label: str) -> str:
        key = label_key(label)
        if self._labels is None:
            return key
        if key not in self._labels:
            known = _listing(sorted(self._labels.values()))
            raise GalindexError(f"no galaxy has the label {label!r}. The labels are: {known}")
        return self._labels[key]

    def _operand(self, node: ast.expr) -> _Operand:
        match node:
            case ast.Name(written):
                name = known_column(self._quoted_names.get(written, written), self._names)
                return _Operand(
                    self._column(name),
                    f"column {name!r}",
                    is_label=name == "label",
                    is_list=name == "cutout_flags",
                )
            case ast.Constant(None):
                raise GalindexError("test for a missing value with `is None` or `is not None`")
            case ast.Constant(str() | int() | float() as value):
                return _literal(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return _literal(-value)
            case ast.UnaryOp(ast.UAdd(), ast.Constant(int() | float() as value)):
                return _literal(value)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return self._calculate(np.negative if isinstance(sign, ast.USub) else np.positive, operand)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return self._calculate(_ARITHMETIC[type(op)], left, right)
            case ast.Call(ast.Name("abs"), [argument], []):
                return self._calculate(np.abs, argument)
        raise GalindexError(
            "only columns, numbers, quoted text, + - * / and abs() can be compared. "
            "Put an unusual column name in `backticks`"
        )

    def _calculate(self, function: np.ufunc, *nodes: ast.expr) -> _Operand:
        operands = [_as_numbers(self._operand(node)) for node in nodes]
        for operand in operands:
            if operand.is_text:
                raise GalindexError(f"{operand.shown} is text. Use arithmetic only on numbers")
        result = function(*(operand.values for operand in operands))
        return _Operand(np.where(np.isfinite(result), result, np.nan), "a calculation")


def known_column(name: str, names: Collection[str], hint: str = "text needs quotes") -> str:
    if name in names:
        return name
    alike = [known for known in names if known.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike[0]
    folded = {known.casefold(): known for known in names}
    close = alike or [folded[key] for key in difflib.get_close_matches(name.casefold(), folded)]
    advice = f"The closest are: {_listing(close)}" if close else f"The columns are: {_listing(names)}"
    if name in CUTOUT_COLUMNS | TRAIT_COLUMNS and "cutout_radius" in names:
        raise GalindexError(
            f"an index of release 0.1 has no column {name!r} until `build()` reads its images again"
        )
    raise GalindexError(f"there is no column {name!r} ({hint}). {advice}")


def numbers_if_most(values: np.ndarray, *, is_label: bool) -> np.ndarray:
    return _as_numbers(_Operand(values, "", is_label=is_label)).values


def _as_numbers(operand: _Operand) -> _Operand:
    """A column of numbers that a few words have made text, with those words as missing values."""
    if operand.literal is not None or not operand.is_text or operand.is_label:
        return operand
    import pyarrow as pa

    from galindex.catalogues.cells import COMMA_IN_NUMBER, TEXT, as_numbers, matches

    numbers = as_numbers(text := pa.array(operand.values.tolist(), TEXT, operand.values == b""))
    are_few = 2 * numbers.is_valid().true_count < np.count_nonzero(operand.present)
    if are_few or matches(text, COMMA_IN_NUMBER).true_count:
        return operand
    return operand._replace(values=numbers.to_numpy(zero_copy_only=False))


def _comparable(left: _Operand, right: _Operand) -> tuple[_Operand, _Operand]:
    if left.is_text != right.is_text:
        left, right = _as_numbers(left), _as_numbers(right)
    if left.is_text != right.is_text:
        text, number = (left, right) if left.is_text else (right, left)
        raise GalindexError(
            f"{text.shown} is text, but {number.shown} is a number. Quote text, and leave numbers bare"
        )
    return left, right


def _listing(names: Collection[str], limit: int = 40) -> str:
    return ", ".join(list(names)[:limit]) + (", ..." if len(names) > limit else "") or "none"
