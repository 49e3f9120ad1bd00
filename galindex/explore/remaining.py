"""How many wanted galaxies are still unfound.

The chance of being wanted is taken to fall with a galaxy's rank, down to a floor. The verdicts on the
best-ranked fix the start of that curve, and those on galaxies drawn at random its tail and floor. Every
curve that fits them predicts a count for the unjudged galaxies, and the interval spans those counts.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from galindex.explore.hunting import Standing
from galindex.results import Tabular
from galindex.store.hunts import Offer

JUDGED_SHARE = 0.8  # of a batch; in one that was judged less, the finds may have been picked out
CURVES, SIMULATIONS, BINS = 30_000, 2000, 40
SLOPES, HIGHEST_FLOOR = np.geomspace(0.5, 4, 30), 0.9


@dataclass(frozen=True)
class Remaining(Tabular):
    """An `estimate` of the wanted galaxies among the `unjudged`, with a 90% interval from `low` to `high`.

    It is None until a galaxy that was `drawn` at random has been judged.
    """

    estimate: float | None
    low: int
    high: int
    unjudged: int
    drawn: int

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def to_rows(self) -> list[dict[str, Any]]:
        return [self.to_dict()]

    def __str__(self) -> str:
        if self.estimate is None:
            return f"{self.unjudged:,} are unjudged; judge more for an estimate of how many are wanted"
        return (
            f"about {self.estimate:,.0f} remain among the {self.unjudged:,} unjudged "
            f"(90% interval {self.low:,} to {self.high:,}; {self.drawn:,} were drawn at random)"
        )


def estimate_remaining(standing: Standing, offers: dict[str, Offer]) -> Remaining:
    own, unjudged = [offers.get(one.id) for one in standing.verdicts], int(standing.is_open.sum())
    offered, judged = (Counter(one.batch for one in part if one) for part in (offers.values(), own))
    is_fair = standing.is_counted & np.array(
        [one is not None and judged[one.batch] >= JUDGED_SHARE * offered[one.batch] for one in own],
        dtype=bool,
    )
    drawn = sum(bool(fair and one and one.chance) for one, fair in zip(own, is_fair, strict=True))
    if not (drawn and unjudged):
        return Remaining(None if unjudged else 0.0, 0, unjudged, unjudged, drawn)
    _, scores, weights = standing.unjudged(0)
    scores = np.append(scores, standing.ranker.left_out_scores()[is_fair])
    order, ranks = np.argsort(-scores, kind="stable"), np.empty(len(scores))
    ranks[order] = np.log(np.cumsum(np.append(weights, np.ones(is_fair.sum()))[order]))
    counts = _simulated(ranks[len(weights) :], standing.is_wanted[is_fair], ranks[: len(weights)], weights)
    low, middle, high = np.quantile(counts, (0.05, 0.5, 0.95), method="inverted_cdf")
    return Remaining(float(middle), int(low), int(high), unjudged, drawn)


def _simulated(
    judged: np.ndarray, is_wanted: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Counts among the `others` from the posterior of the curve. The ranks are logarithms."""
    rng, last = np.random.default_rng(0), max(judged.max(), others.max())
    edges = np.linspace(0, last, BINS + 1)
    hits, trials, unknown = (
        np.histogram(ranks, edges, weights=counts)[0]
        for ranks, counts in ((judged, 1.0 * is_wanted), (judged, None), (others, weights))
    )
    half_way = rng.uniform(-2, last + 1, (CURVES, 1))
    slope = rng.choice(SLOPES, (CURVES, 1))
    floor = np.exp(rng.uniform(-last - 2, np.log(HIGHEST_FLOOR), (CURVES, 1)))
    chances = floor + (1 - floor) * expit(slope * (half_way - (edges[1:] + edges[:-1]) / 2)).clip(max=0.99)
    fit = np.log(chances) @ hits + np.log1p(-chances) @ (trials - hits)
    odds = np.exp(fit - fit.max())
    likely = chances[rng.choice(CURVES, SIMULATIONS, p=odds / odds.sum())]
    return rng.binomial(unknown.round().astype(int), likely).sum(axis=1)
