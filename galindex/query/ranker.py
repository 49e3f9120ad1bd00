"""Learning from marks what sets the wanted galaxies apart from the rest.

A Gaussian-process regression learns 1 for an example and 0 for a counter-example, with a sample of the
collection as doubtful zeros. It learns twice: linearly on the searched vectors, to shortlist from the whole
index in one pass; then on all stored features, which keep what the labels' metric plays down.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from galindex.model.rbf import rbf_kernel
from galindex.model.scaling import Scaling
from galindex.model.weighing import is_named_trait, learning_scaling
from galindex.neighbours.exact import Probe
from galindex.store.reader import Snapshot

BACKGROUND_ROWS, SHORTLIST, BLOCK_ROWS = 500, 1500, 4096
MOST_MARKS = 1200  # of each kind; the latest teach
PROBED_EXAMPLES, PROBED_NEIGHBOURS = 5, 100
MARK_NOISE, BACKGROUND_NOISE = 0.15, 2.0
KERNEL_WIDTH = 2.0  # in mean squared distances between galaxies
TRAIT_GAIN = 0.3  # of a straight line in the roots of the traits' probabilities, beside the Gaussian


@dataclass(frozen=True)
class _Background:
    """A fixed sample of the collection, and the kernel that it sets."""

    rows: np.ndarray
    features: np.ndarray
    scaling: Scaling
    gamma: float
    chances: list[int]  # the features that are probabilities

    def kernel(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        ours, theirs, usual = (
            np.sqrt(np.nan_to_num(one[:, self.chances])) for one in (first, second, self.features)
        )
        line = (ours - usual.mean(axis=0)) @ (theirs - usual.mean(axis=0)).T
        return rbf_kernel(self.scaling(first), self.scaling(second), self.gamma) + TRAIT_GAIN * line


class Ranker:
    """From the marks' `features`. `expected` gives a first guess for each row, and for each mark."""

    def __init__(
        self,
        snapshot: Snapshot,
        features: np.ndarray,
        is_wanted: np.ndarray,
        expected: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self._snapshot, self._features, self._is_wanted = snapshot, features, is_wanted
        self._background = background = snapshot.cached("background", lambda: _background(snapshot))
        self._guesses: np.ndarray = expected[0] if expected else np.zeros(snapshot.manifest.rows)
        own_guesses = expected[1] if expected else np.zeros(len(features))
        self._used = np.concatenate([np.flatnonzero(kind)[-MOST_MARKS:] for kind in (is_wanted, ~is_wanted)])
        self._known = np.concatenate([features[self._used], background.features])
        self._targets = np.append((is_wanted - own_guesses)[self._used], np.zeros(len(background.rows)))
        self._noise = np.diag(
            np.repeat([MARK_NOISE, BACKGROUND_NOISE], [len(self._used), len(background.rows)])
        )

    def scores(self, rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, 1 + len(rows) // BLOCK_ROWS)
        return self._guesses[rows] + np.concatenate(
            [self._learned(self._snapshot.descriptors(one)) for one in blocks]
        )

    def shortlist(self, allowed: np.ndarray, count: int) -> np.ndarray:
        """Rows among which the best `count` should be.

        They are the best by a linear score; and as that favours extremes, the neighbours of some examples.
        """
        snapshot, rows, size = self._snapshot, np.flatnonzero(allowed), SHORTLIST + 2 * count
        if len(rows) <= size:
            return rows
        marks = snapshot.fitted.model.transform(self._features[self._used])
        usual = snapshot.vectors[self._background.rows].astype(np.float64)
        known, gap = np.concatenate([marks, usual]) - usual.mean(axis=0), _mean_square_gap(usual)
        weights = np.linalg.solve(0.5 + known @ known.T / gap + self._noise, self._targets)
        promise = snapshot.vectors @ (weights @ known / gap).astype(np.float32) + self._guesses
        found = [rows[np.argpartition(-promise[rows], size)[:size]]]
        examples = marks[self._is_wanted[self._used]]
        for example in examples[:: math.ceil(len(examples) / PROBED_EXAMPLES) or 1]:
            found.append(Probe(snapshot.space, example).nearest(PROBED_NEIGHBOURS, allowed).rows)
        return np.unique(np.concatenate(found))

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.linalg.solve(self._background.kernel(self._known, self._known) + self._noise, self._targets)

    def _learned(self, features: np.ndarray) -> np.ndarray:
        return self._background.kernel(features, self._known) @ self._weights


def _background(snapshot: Snapshot) -> _Background:
    present, names = np.flatnonzero(snapshot.present()), snapshot.manifest.features
    rows = np.random.default_rng(0).choice(present, min(len(present), BACKGROUND_ROWS), replace=False)
    scaling = learning_scaling(features := snapshot.descriptors(rows), names)
    chances = [
        place
        for place, name in enumerate(names)
        if is_named_trait(name) and name != "traits.t_type" and snapshot.fitted.model.uses_traits
    ]
    return _Background(
        rows, features, scaling, 1 / (KERNEL_WIDTH * _mean_square_gap(scaling(features))), chances
    )


def _mean_square_gap(points: np.ndarray) -> float:
    return 2 * float(points.var(axis=0, dtype=np.float64).sum()) or 1.0
