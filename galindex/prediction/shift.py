"""Saying once, and in what way, that a batch differs from the galaxies that were learned from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from galindex.features.families import meaning_of

FEWEST_ROWS, MOST_ROWS, NAMED = 20, 2000, 3
# A batch's mean rank among the known galaxies is 0.5 if it is like them. This is about one spread away.
LEAST_SHIFT, CHANCE_SPREADS = 0.24, 2.5
QUALITY_WORDS = (("smaller sizes in pixels", "larger sizes in pixels"), ("more noise", "less noise"))


class Sample(NamedTuple):
    features: np.ndarray
    quality: np.ndarray


def shift_note(known: Sample, batch: Sample, names: Sequence[str]) -> str | None:
    ours, theirs = (
        np.hstack([part[:: 1 + len(part) // MOST_ROWS] for part in (one.quality, one.features)])
        for one in (known, batch)
    )
    if len(theirs) < FEWEST_ROWS:
        return None
    shifts = np.array([_mean_rank(*pair) - 0.5 for pair in zip(ours.T, theirs.T, strict=True)])
    least = LEAST_SHIFT + CHANCE_SPREADS * np.sqrt((1 / len(ours) + 1 / len(theirs)) / 12)
    ways: dict[str, str] = {}
    for column in [0, 1, *2 + np.argsort(-np.abs(shifts[2:]))]:
        if abs(shifts[column]) <= least:
            continue
        if column < 2:
            medians = (
                f"median {np.nanmedian(theirs[:, column]):.0f} against {np.nanmedian(ours[:, column]):.0f}"
            )
            ways[str(column)] = (
                f"{QUALITY_WORDS[column][int(shifts[column] > 0)]} ({('radius', 'S/N')[column]}: {medians})"
            )
        elif meaning := meaning_of(name := names[column - 2]):
            ways.setdefault(name.partition(".")[0], meaning.more if shifts[column] > 0 else meaning.less)
        elif "." not in name:
            ways.setdefault(name, f"{'higher' if shifts[column] > 0 else 'lower'} {name}")
    if not ways:
        return None
    listed = "; ".join([*dict.fromkeys(ways.values())][:NAMED])
    return (
        f"As a whole these differ from the galaxies whose values are known: they have {listed}. "
        "Probabilities and intervals hold only for galaxies like the known ones, so add values for a few."
    )


def _mean_rank(known: np.ndarray, batch: np.ndarray) -> float:
    known, batch = np.sort(known[np.isfinite(known)]), batch[np.isfinite(batch)]
    if min(len(known), len(batch)) < FEWEST_ROWS / 2:
        return 0.5
    return float(
        np.mean(np.searchsorted(known, batch, "left") + np.searchsorted(known, batch, "right"))
        / 2
        / len(known)
    )
