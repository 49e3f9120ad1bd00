"""`help` lists every argument of the library, and every attribute of what it returns."""

import inspect
import re
import typing

import pytest

import galindex
from galindex import results
from galindex.inputs.skipped import Skipped
from galindex.library import fetching, hunts, inspecting

SCORES = {galindex.Evaluation, galindex.ColumnEvaluation}  # the manual defines them
NOT_MADE_BY_USERS = {galindex.Hunt, galindex.Measurements, galindex.Predictions, results.Drawings}

EXPORTED = [getattr(galindex, name) for name in galindex.__all__]
RETURNED = [
    kind
    for module in (results, hunts, fetching, inspecting)
    for kind in vars(module).values()
    if inspect.isclass(kind) and kind.__module__ == module.__name__
]
CLASSES = [*dict.fromkeys([*filter(inspect.isclass, EXPORTED), *RETURNED, Skipped])]


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("galindex.")


def functions():
    methods = [
        method
        for kind in CLASSES
        if kind not in SCORES
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if is_ours(method) and not name.startswith("_")
    ]
    for function in dict.fromkeys([*filter(inspect.isfunction, EXPORTED), *methods]):
        yield pytest.param(function, id=function.__qualname__)


def arguments(function):
    """With each keyword that its `**options` take."""
    names = set()
    for name, parameter in inspect.signature(function).parameters.items():
        names.add(name)
        if parameter.kind is parameter.VAR_KEYWORD:
            [group] = typing.get_args(parameter.annotation)
            names |= group.__optional_keys__
    return names - {"self"}


def listed(docstring):
    """The names that start an entry, such as `ra, dec: Its position`, under a heading of arguments."""
    sections = re.findall(r"^(?:Args|Keyword Args|Attributes):\n((?: .*\n?)+)", docstring or "", re.MULTILINE)
    entries = re.findall(r"^    \*{0,2}(\w+(?:, \w+)*): \S", "".join(sections), re.MULTILINE)
    return {name for entry in entries for name in entry.split(", ")}


@pytest.mark.parametrize("function", [*functions()])
def test_a_function_lists_its_arguments_and_says_what_it_returns(function):
    docstring = inspect.getdoc(function)
    assert listed(docstring) == arguments(function)
    if inspect.signature(function).return_annotation is not None:
        assert re.search(r"(?i)\b(returns?|yield)\b", docstring)


@pytest.mark.parametrize(
    "kind",
    [
        kind
        for kind in CLASSES
        if kind not in SCORES | NOT_MADE_BY_USERS and (is_ours(kind.__init__) or hasattr(kind, "_make"))
    ],
    ids=lambda kind: kind.__name__,
)
def test_a_class_lists_its_arguments_or_attributes(kind):
    docstrings = [inspect.cleandoc(base.__doc__) for base in kind.__mro__ if is_ours(base)]
    assert set().union(*map(listed, docstrings)) == arguments(kind)


def test_a_name_in_passing_is_not_an_entry():
    docstring = (
        "Takes `k`.\n\nArgs:\n    ra, dec: A place;\n        see: this.\n\nReturns:\n    id: Its name."
    )
    assert listed(docstring) == {"ra", "dec"}
