"""Naming the quantities in which two galaxies are alike and unlike."""

import itertools

import numpy as np

from galindex.results import Quantity
from galindex.store.reader import Snapshot

NAMED = 3


def explanation(
    snapshot: Snapshot, features: np.ndarray, row: int
) -> tuple[tuple[Quantity, ...], tuple[Quantity, ...]]:
    """The traits that a query shares with an indexed galaxy, and those in which they differ most.

    Being average together says little, so a shared trait is one where both lie far to one side of the mean.
    """
    model = snapshot.fitted.model
    names = list(itertools.compress(snapshot.manifest.features, model.selected))
    pair = np.stack([features, snapshot.descriptors([row])[0]])
    ours, theirs = model.scaled(pair)
    measured = np.isfinite(pair[:, model.selected]).all(axis=0)
    gap = np.abs(ours - theirs)
    shared = np.minimum(np.abs(ours), np.abs(theirs)) - gap

    def strongest(merit: np.ndarray) -> tuple[Quantity, ...]:
        # Features of one family tend to say the same thing, so each family speaks once.
        best: dict[str, Quantity] = {}
        for column in np.argsort(-merit, kind="stable"):
            if merit[column] <= 0 or len(best) == NAMED:
                break
            quantity = Quantity(names[column], float(ours[column]), float(theirs[column]))
            best.setdefault(quantity.name.partition(".")[0], quantity)
        return tuple(best.values())

    return strongest(shared * measured), strongest(gap * measured * (shared <= 0))
