"""The labelled galaxies of an index, copied out of the store for experiments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from galindex.errors import GalindexError
from galindex.model.copies import copy_groups
from galindex.model.folds import sample_rows
from galindex.store.view import View

MAX_GALAXIES = 100_000


@dataclass(frozen=True)
class LabelledSet:
    """One row per galaxy, in order of id.

    Attributes:
        classes: Positions in `names`.
        groups: Equal for copies of one image.
        quality: Radius and signal-to-noise ratio, NaN where unknown.
        columns: The names of the features.
    """

    ids: list[str]
    features: np.ndarray
    classes: np.ndarray
    names: np.ndarray
    groups: np.ndarray
    quality: np.ndarray
    notes: list[str]
    columns: Sequence[str] = ()


def labelled_set(view: View, rng: np.random.Generator, limit: int = MAX_GALAXIES) -> LabelledSet:
    """At most `limit` labelled galaxies; an error if there are not two classes to tell apart."""
    require_classes(view)
    rows = np.flatnonzero(view.labelled())
    notes = [f"A random {limit:,} of the {len(rows):,} labelled galaxies were used."] * (len(rows) > limit)
    pairs = sorted((view.record(row), row) for row in rows[sample_rows(len(rows), limit, rng)])
    records = [record for record, _ in pairs]
    features = view.descriptors([row for _, row in pairs])
    names, classes = np.unique([str(record.label) for record in records], return_inverse=True)
    quality = np.array([(record.radius, record.snr) for record in records], dtype=float)
    ids = [record.id for record in records]
    return LabelledSet(
        ids, features, classes, names, copy_groups(features), quality, notes, view.manifest.features
    )


def require_classes(view: View) -> None:
    classes = view.manifest.classes
    if len(classes) < 2:
        has = f"only one class, {next(iter(classes))!r}" if classes else "no labels"
        raise GalindexError(f"the index has {has}; add labels of two classes or more with `ingest(labels=)`")
