"""Learning from the galaxies whose values are known, so that none of them is told its own value."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from galindex.errors import GalindexError
from galindex.model.copies import copy_groups
from galindex.model.folds import sample_rows
from galindex.prediction.basis import Basis
from galindex.prediction.heads import Chances, Numbers
from galindex.prediction.targets import Target
from galindex.progress import progress
from galindex.store.reader import Snapshot

TRAINING_ROWS, FOLDS = 12_000, 5
FAR_REACHES = 2
Answers = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]


class TooFewError(GalindexError):
    """There are too few distinct images to learn from."""


def quality_at(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """The radius and signal-to-noise ratio, NaN where unknown."""
    return np.column_stack([snapshot.column(name)[rows] for name in ("cutout_radius", "cutout_snr")])


class Predictor:
    """For targets that are known for the same galaxies. It learns from `rows`, a sample of those.

    An answer is an array for each target, with a row for each galaxy.
    """

    def __init__(self, snapshot: Snapshot, targets: Sequence[Target], seed: int, folds: int = FOLDS) -> None:
        self.targets, self._seed, self._names = targets, seed, snapshot.manifest.features
        known, rng = targets[0].known, np.random.default_rng(seed)
        # In order of id, so that nothing depends on the order in which the galaxies arrived.
        rows = known[sample_rows(len(known), TRAINING_ROWS, rng)]
        self.rows = rows[np.argsort(snapshot.column("id")[rows], kind="stable")]
        self.features, self.quality = snapshot.descriptors(self.rows), quality_at(snapshot, self.rows)
        self.foreign_share = float(np.mean(snapshot.column("withheld")[self.rows] != b""))  # no galaxies
        # Copies of one image share a fold, and only the first teaches: the others would vouch for it.
        _, self._teachers, groups = np.unique(
            copy_groups(self.features), return_index=True, return_inverse=True
        )
        if len(self._teachers) < max(folds, 3):
            raise TooFewError(
                f"{targets[0].name!r} is known for {len(self._teachers)} distinct images, "
                f"too few for {folds} folds"
            )
        self._folds = (rng.permutation(len(self._teachers)) % folds)[groups]

    @cached_property
    def for_new(self) -> Answers:
        """From features and quality, for galaxies that are not among `rows`."""
        return self._fitted(self._teachers)

    @cached_property
    def for_own(self) -> list[np.ndarray]:
        """For `rows`, each from a fit to the other folds."""
        parts, folds = [], self._folds.max() + 1
        with progress("Learning", folds) as advance:
            for fold in range(folds):
                answers = self._fitted(self._teachers[self._folds[self._teachers] != fold])
                parts.append(answers(self.features[self._folds == fold], self.quality[self._folds == fold]))
                advance(1)
        order = np.argsort(np.argsort(self._folds, kind="stable"))
        return [np.concatenate(part)[order] for part in zip(*parts, strict=True)]

    def __call__(self, features: np.ndarray, quality: np.ndarray) -> list[np.ndarray]:
        """For any galaxies. One that it learned from is known by its features, whatever its name."""
        is_own, own = self.knows(features)
        if is_own.all():
            return [answer[own] for answer in self.for_own]
        answers = self.for_new(features, quality)
        for answer, unseen in zip(answers, self.for_own, strict=True) if is_own.any() else ():
            answer[is_own] = unseen[own[is_own]]
        return answers

    def knows(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each is among `rows`, and if so, where."""
        keys = _keys(features)
        own = self._order[np.searchsorted(self._keys, keys, sorter=self._order).clip(max=len(self.rows) - 1)]
        return self._keys[own] == keys, own

    def is_far(self, vectors: np.ndarray) -> np.ndarray:
        """For the user's own vectors, which unlike descriptors are not squeezed into a range."""
        centre, reach = self._extent
        return np.linalg.norm(vectors - centre, axis=1) > FAR_REACHES * reach

    @cached_property
    def _extent(self) -> tuple[np.ndarray, float]:
        return (centre := self.features.mean(axis=0)), np.linalg.norm(self.features - centre, axis=1).max()

    @cached_property
    def _keys(self) -> np.ndarray:
        return _keys(self.features)

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self._keys)

    def _fitted(self, places: np.ndarray) -> Answers:
        basis, heads = (
            Basis(self.features[places], self._names, np.random.default_rng(self._seed)),
            list[Numbers | Chances](),
        )
        for target in self.targets:
            values = target.values[self.rows[places]]
            is_number = target.kind == "number"
            heads.append(
                Numbers(basis, values, self.quality[places])
                if is_number
                else Chances(basis, values.astype(int), len(target.classes))
            )

        def answers(features: np.ndarray, quality: np.ndarray) -> list[np.ndarray]:
            similarities = basis.similarities(features)
            return [head(similarities, quality) for head in heads]

        return answers


def _keys(features: np.ndarray) -> np.ndarray:
    """A hash of each row's bits."""
    multipliers = np.random.default_rng(0).integers(1 << 62, size=features.shape[1], dtype=np.uint64) | 1
    return np.einsum("ij,j->i", features.view(np.uint32), multipliers)
