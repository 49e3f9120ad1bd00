"""One moment of a hunt: the unjudged galaxies in order of promise, and which to put forward."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import orjson

from galindex.query.by_trait import chance_of_all
from galindex.query.ranker import Ranker
from galindex.query.search import passing_rows
from galindex.store.hunts import HuntRecord, Verdict
from galindex.store.reader import Snapshot

SAMPLED_ROWS = 2500  # of those beyond the shortlist
DRAWN_EVERY = 12
LEAD = 20  # half of the draws go by 1 / (rank + LEAD), and half evenly


class Unjudged(NamedTuple):
    """The best first. One from a sample stands for `weights` galaxies."""

    rows: np.ndarray
    scores: np.ndarray
    weights: np.ndarray


class Choice(NamedTuple):
    row: int
    score: float
    chance: float | None
    depth: float | None


class Standing:
    """`verdicts` are those that can teach, and `rows` their rows, or -1 for what is not in the index."""

    def __init__(self, snapshot: Snapshot, record: HuntRecord, where: str | None) -> None:
        self._snapshot, self._traits = snapshot, record.traits
        placed = [(one, row) for one, row in located(snapshot, record) if row is not None or one.features]
        self.verdicts = [verdict for verdict, _ in placed]
        self.rows = np.array([-1 if row is None else row for _, row in placed], dtype=np.intp)
        self.is_wanted = np.array([verdict.is_wanted for verdict in self.verdicts], dtype=bool)
        self.is_open = np.zeros(snapshot.manifest.rows, dtype=bool)
        self.is_open[passing_rows(snapshot, where)] = True
        self.is_counted = (self.rows >= 0) & self.is_open[self.rows]
        self.is_open[self.rows[self.rows >= 0]] = False
        self._rng = np.random.default_rng([len(placed), int(self.rows.sum()) + len(placed)])

    @cached_property
    def ranker(self) -> Ranker:
        snapshot, names = self._snapshot, self._snapshot.manifest.features
        features, expected = snapshot.descriptors(self.rows.clip(0)), None
        for place in np.flatnonzero(self.rows < 0):
            kept = orjson.loads(self.verdicts[place].features or "")
            features[place] = np.array([kept.get(name) for name in names], dtype=float)
        if self._traits:
            chances = np.nan_to_num(chance_of_all(snapshot, self._traits))
            expected = chances, chances[self.rows] * (self.rows >= 0)
        return Ranker(snapshot, features, self.is_wanted, expected)

    def unjudged(self, count: int) -> Unjudged:
        """It should hold the best `count`."""
        best, is_other = self.ranker.shortlist(self.is_open, count), self.is_open.copy()
        is_other[best] = False
        others = np.flatnonzero(is_other)
        sample = self._rng.choice(others, min(len(others), SAMPLED_ROWS + count), replace=False)
        rows = np.concatenate([best, sample])
        weights = np.repeat([1, len(others) / max(1, len(sample))], [len(best), len(sample)])
        order = np.argsort(-(scores := self.ranker.scores(rows)), kind="stable")
        return Unjudged(rows[order], scores[order], weights[order])

    def choices(self, count: int, *, all_drawn: bool) -> list[Choice]:
        """The best; but now and then one drawn at random, with the chance that it had."""
        rows, scores, weights = self.unjudged(count)
        left, chosen = np.ones(len(rows), dtype=bool), []
        for seen in range(len(self.rows), len(self.rows) + min(count, len(rows))):
            place, chance, depth = int(left.argmax()), None, None
            if all_drawn or seen % DRAWN_EVERY == DRAWN_EVERY - 1:
                even = weights * left
                ranked = even / (np.cumsum(even) + LEAD)
                chances = (even / even.sum() + ranked / ranked.sum()) / 2
                place = int(self._rng.choice(len(rows), p=chances))
                chance, depth = (
                    float(chances[place] / weights[place]),
                    float(weights[:place].sum() / weights.sum()),
                )
            left[place] = False
            chosen.append(Choice(int(rows[place]), float(scores[place]), chance, depth))
        return chosen


def located(snapshot: Snapshot, record: HuntRecord) -> list[tuple[Verdict, int | None]]:
    """Each verdict with its galaxy's row. Of one that was judged under two ids, the later counts."""
    placed = [(one, snapshot.find_id(one.id) if one.preview is None else None) for one in record.verdicts]
    latest = {row: verdict for verdict, row in placed}
    return [(verdict, row) for verdict, row in placed if row is None or latest[row] is verdict]
