"""Naming the quantities in which two galaxies are alike and unlike."""

import itertools
from dataclasses import replace

import numpy as np

from galindex.features.families import meaning_of
from galindex.features.traits import LIKENESS
from galindex.results import Quantity
from galindex.store.reader import Snapshot

NAMED = 3


def explanation(
    snapshot: Snapshot, features: np.ndarray, row: int
) -> tuple[tuple[Quantity, ...], tuple[Quantity, ...]]:
    """The quantities that a query shares with an indexed galaxy, and those in which they differ most.

    Being average together says little, so a shared one is one where both lie far to one side of the mean.
    """
    model = snapshot.fitted.model
    names = list(itertools.compress(snapshot.manifest.features, model.selected))
    pair = np.stack([features, snapshot.descriptors([row])[0]])
    ours, theirs = replace(model.scaling, weights=None)(pair[:, model.selected])
    measured = np.isfinite(pair[:, model.selected]).all(axis=0)
    measured &= [name.partition(".")[2] not in LIKENESS for name in names]  # no words tell what those are
    gap = np.abs(ours - theirs)
    shared = np.minimum(np.abs(ours), np.abs(theirs)) - gap

    def strongest(merit: np.ndarray, *, is_shared: bool) -> tuple[Quantity, ...]:
        # Features of one family tend to say the same thing, so each family speaks once.
        best: dict[str, Quantity] = {}
        for column in np.argsort(-merit, kind="stable"):
            if merit[column] <= 0 or len(best) == NAMED:
                break
            values, family = (float(ours[column]), float(theirs[column])), names[column].partition(".")[0]
            words = _in_words(names[column], *values, is_shared=is_shared)
            if family not in best and not (words and any(words == one.words for one in best.values())):
                best[family] = Quantity(names[column], *values, words)
        return tuple(best.values())

    return strongest(shared * measured, is_shared=True), strongest(
        gap * measured * (shared <= 0), is_shared=False
    )


def _in_words(feature: str, query: float, neighbour: float, *, is_shared: bool) -> str:
    if not (meaning := meaning_of(feature)):
        return ""
    odder, value, other = (
        ("the query", query, neighbour)
        if abs(query) > abs(neighbour)
        else ("the neighbour", neighbour, query)
    )
    if is_shared:
        return f"both have {meaning.more if value > 0 else meaning.less}"
    return f"{odder} has {meaning.more if value > other else meaning.less}"
