"""What is to be predicted: a column of the index, or a condition on its columns."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from galindex.catalogues import where
from galindex.catalogues.labels import chosen_spellings, label_key
from galindex.errors import GalindexError
from galindex.progress import log
from galindex.store.reader import Snapshot

FEWEST_VALUES, MOST_CLASSES = 20, 200
STAND_INS = (-9999, -999, -99.99, -99.9, -99, 99, 99.9, 99.99, 999, 9999)  # for "none"
_CONDITION = re.compile(r"[<>=]|\b(?:and|or|not|in|is)\b", re.IGNORECASE)
_ANSWERS = (["no", "yes"], ["n", "y"], ["f", "t"], ["false", "true"])


@dataclass(frozen=True)
class Target:
    """`values` are by row number: NaN if unknown, and unless they are numbers, places in `classes`."""

    name: str
    kind: Literal["number", "flag", "class"]
    values: np.ndarray
    classes: tuple[str, ...] = ()

    @property
    def known(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.values))

    def columns(self, found: np.ndarray) -> dict[str, np.ndarray]:
        """From a head's outputs, with a row of NaN where they are withheld."""
        name = self.name
        if self.kind == "number":
            return dict(zip((f"{name}_predicted", f"{name}_low", f"{name}_high"), found.T, strict=True))
        if self.kind == "flag":
            return {f"{name}_probability": found[:, 1]}
        likeliest = np.array([*self.classes, None])[np.where(np.isnan(found[:, 0]), -1, found.argmax(axis=1))]
        chances = {f"{name}_probability_{one}": part for one, part in zip(self.classes, found.T, strict=True)}
        return {f"{name}_predicted": likeliest, **chances}


def read_target(snapshot: Snapshot, name: str, allowed: np.ndarray) -> Target:
    """Only the `allowed` rows count as known."""
    if not isinstance(name, str):
        raise GalindexError(f"`column=` takes the name of a column or a condition, not {name!r}")
    names, labels = snapshot.manifest.filterable, snapshot.manifest.classes
    if name.casefold() not in map(str.casefold, names) and _CONDITION.search(name):
        holds, fails = where.verdicts(
            name, lambda column: _measured(column, snapshot.column(column)), names, labels=labels
        )
        target = Target(name, "flag", np.where((holds | fails) & allowed, holds, np.nan), ("false", "true"))
    else:
        column = where.known_column(name.strip().strip("`"), names, hint="to add one, use `ingest(labels=)`")
        values = _measured(column, where.numbers_if_most(snapshot.column(column), is_label=column == "label"))
        target = (
            _of_text(snapshot, name, column, allowed)
            if values.dtype.kind == "S"
            else _of_numbers(name, np.where(allowed, values, np.nan))
        )
    known = target.values[target.known]
    if len(known) < FEWEST_VALUES:
        raise GalindexError(
            f"{name!r} is known for {len(known)} galaxies, and {FEWEST_VALUES} are needed; "
            "add values with `ingest(labels=)`, or loosen any `learn_from=`"
        )
    if known.min() == known.max():
        raise GalindexError(
            f"{name!r} is the same for all {len(known):,} galaxies that have it, "
            "so there is nothing to learn; add some that differ with `ingest(labels=)`"
        )
    return target


def label_target(snapshot: Snapshot) -> Target:
    return _of_text(snapshot, "label", "label", snapshot.labelled())


def _measured(name: str, values: np.ndarray) -> np.ndarray:
    """Without a stand-in for "none" that lies far beyond every other value."""
    if values.dtype.kind == "S" or not (is_suspect := np.isin(values, STAND_INS)).any():
        return values
    others = values[~is_suspect & np.isfinite(values)]
    if not len(others):
        return values
    is_far = is_suspect & (np.abs(values - others.mean()) > 2 * np.ptp(others))
    if is_far.any():
        log.warning(
            f"{is_far.sum():,} values of {name!r}, such as {values[is_far][0]:g}, are taken as missing."
        )
    return np.where(is_far, np.nan, values)


def _of_numbers(name: str, values: np.ndarray) -> Target:
    is_flag = np.isin(values[np.isfinite(values)], (0, 1)).all()
    return Target(name, "flag", values, ("false", "true")) if is_flag else Target(name, "number", values)


def _of_text(snapshot: Snapshot, name: str, column: str, allowed: np.ndarray) -> Target:
    texts = snapshot.column(column)
    rows = np.flatnonzero(allowed & (texts != b""))
    _, first, places = np.unique(texts[rows], return_index=True, return_inverse=True)
    if len(first) > MOST_CLASSES and column != "label":
        raise GalindexError(
            f"{name!r} is text with {len(first):,} different values; the limit is {MOST_CLASSES} classes"
        )
    found = [str(text) for text in snapshot.texts(column, rows[first])]
    spellings = chosen_spellings(found)
    classes, merged = np.unique([spellings[label_key(text)] for text in found], return_inverse=True)
    values = np.full(len(texts), np.nan)
    values[rows] = merged[places]
    answers = [text.casefold() for text in classes.tolist()]
    if column != "label" and sorted(answers) in _ANSWERS:
        return Target(name, "flag", values if answers == sorted(answers) else 1 - values, ("false", "true"))
    return Target(name, "class", values, tuple(classes.tolist()))
