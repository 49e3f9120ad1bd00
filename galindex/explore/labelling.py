"""Which galaxies are most worth a label, and how well the labels so far type the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from galindex.errors import GalindexError
from galindex.explore.browsing import lots, lowest
from galindex.model.classifier import DEFAULT_K, suited_voters, usual_voters, winners
from galindex.model.folds import sample_rows
from galindex.model.intervals import wilson_interval
from galindex.model.weighing import learning_scaling
from galindex.neighbours.exact import Space, nearest
from galindex.neighbours.partitions import without_self
from galindex.parallel.host import one_blas_thread
from galindex.query.search import passing_rows
from galindex.store.reader import Snapshot

POOL_ROWS, CANDIDATES, MOST_LISTED = 2000, 600, 1000
FIRST_LABELS = 10  # are only varied
LEAST_DOUBT, NEAR_SHARE = 0.03, 0.1
CHECK_EVERY, CHECK_SEED, FEWEST_CHECKS, MOST_CHECKS, MOST_VOTERS = 5, 1 << 40, 3, 1000, 5000


@dataclass(frozen=True)
class LabelAccuracy:
    """How many of the galaxies `checked` the other labels type rightly, with a 95% interval."""

    labelled: int
    checked: int = 0
    accuracy: float | None = None
    low: float | None = None
    high: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def __str__(self) -> str:
        if self.accuracy is None:
            return f"{self.labelled:,} labelled; it takes about 30 to tell how often the vote is right"
        return (
            f"{self.labelled:,} labelled; the vote is right for {round(self.accuracy * self.checked):,} "
            f"of a random {self.checked:,} "
            f"(95% interval {self.low:.0%} to {self.high:.0%})"
        )


def worth_labelling(snapshot: Snapshot, count: int, where: str | None, skipped: list[int]) -> list[int]:
    """Each brings a label nearest to the most galaxies, the doubtful above all. Every fifth is a check."""
    if count > MOST_LISTED:
        raise GalindexError(f"count is {count:,}; the limit is {MOST_LISTED:,}, so label some and ask again")
    rows, labelled = passing_rows(snapshot, where), snapshot.manifest.labelled
    rows = rows[~snapshot.labelled()[rows] & ~np.isin(rows, skipped)]
    if not len(rows):
        return []
    checks = rows[lowest(lots(snapshot, rows, CHECK_SEED), count)].tolist()
    pool = rows[lowest(lots(snapshot, rows, labelled), POOL_ROWS)]
    with one_blas_thread():
        reach, doubts = _reach_and_doubts(snapshot, pool)
        merit = np.where(np.arange(len(pool)) < CANDIDATES // 2, np.inf, doubts)
        places = np.argsort(-merit, kind="stable")[: CANDIDATES + count]
        vectors, chosen = snapshot.vectors[pool], list[int]()
        squares = _squares(vectors[places], vectors)
        # Beyond this a label says nothing, so a lone oddity is not worth one.
        usual = np.float32(np.quantile(squares[:: 1 + len(squares) // 50], NEAR_SHARE) or 1)
        nearest_squares = np.minimum(
            reach**2, _squares(snapshot.vectors[skipped[-CANDIDATES:]], vectors).min(axis=0, initial=np.inf)
        )
        likeness, covered = np.exp(-squares / usual), np.exp(-nearest_squares / usual)
        for number in range(labelled + len(skipped), labelled + len(skipped) + min(count, len(rows))):
            if number >= FIRST_LABELS and number % CHECK_EVERY == CHECK_EVERY - 1:
                chosen.append(next(row for row in checks if row not in chosen))
            else:
                gains = np.maximum(likeness - covered, 0) @ doubts * doubts[places]
                chosen.append(int(pool[places][np.where(np.isin(pool[places], chosen), -1, gains).argmax()]))
            covered = np.maximum(
                covered, np.exp(-_squares(snapshot.vectors[chosen[-1:]], vectors)[0] / usual)
            )
    return chosen


def label_accuracy(snapshot: Snapshot, where: str | None) -> LabelAccuracy:
    """On the checks: the start of one fixed random order, for as long as most of it is labelled.

    The vote is taken without the learned metric, which may have seen these labels.
    """
    manifest, rows, is_labelled = snapshot.manifest, passing_rows(snapshot, where), snapshot.labelled()
    order = rows[lowest(lots(snapshot, rows, CHECK_SEED), MOST_CHECKS)]
    lead = np.cumsum(np.where(is_labelled[order], 1, -1))
    checks = order[: len(lead) - lead[::-1].argmax()] if lead.max(initial=0) > 0 else order[:0]
    checks = checks[is_labelled[checks]]
    if len(checks) < FEWEST_CHECKS or len(manifest.classes) < 2:
        return LabelAccuracy(manifest.labelled)
    known, rng = np.flatnonzero(is_labelled), np.random.default_rng(0)
    known = np.union1d(checks, known[sample_rows(len(known), MOST_VOTERS, rng)])
    scaling = learning_scaling(snapshot.descriptors(order), manifest.features, for_labels=False)
    vectors, own = scaling(snapshot.descriptors(known)), np.searchsorted(known, checks)
    found = without_self(nearest(Space(vectors), vectors[own], DEFAULT_K + 1), own)
    _, classes, sizes = np.unique(snapshot.column("label")[known], return_inverse=True, return_counts=True)
    share = float(np.mean(winners(suited_voters(classes[found.rows], sizes)) == classes[own]))
    return LabelAccuracy(manifest.labelled, len(checks), share, *wilson_interval(share, len(checks)))


def _reach_and_doubts(snapshot: Snapshot, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each galaxy's distance to the nearest label, and the share of its voters who dissent."""
    labelled, even = snapshot.manifest.labelled, np.ones(len(pool), np.float32)
    if not labelled:
        return np.inf * even, even
    found = nearest(snapshot.space, snapshot.vectors[pool], usual_voters(labelled), snapshot.labelled())
    classes = np.unique(snapshot.column("label")[found.rows], return_inverse=True)[1].reshape(
        found.rows.shape
    )
    dissent = (classes != winners(classes)[:, None]).mean(axis=1, dtype=np.float32)
    return found.distances[:, 0].astype(
        np.float32
    ), even if labelled < FIRST_LABELS else LEAST_DOUBT + dissent


def _squares(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = first - second[0], second - second[0]  # float32 has few digits for a distant origin
    squares = np.square(first).sum(axis=1)[:, None] - 2 * first @ second.T + np.square(second).sum(axis=1)
    return np.maximum(squares, 0)
