"""How many wanted galaxies are still unfound.

The chance of being wanted is taken to fall with a galaxy's rank when it was offered, down to a floor. The
verdicts on the best-ranked fix the start of that curve, and those on galaxies drawn at random how it goes
on. Every curve that fits them predicts a count for the unjudged, and the interval spans those counts.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from scipy.special import expit, logit

from galindex.explore.hunting import Standing
from galindex.results import Tabular
from galindex.store.hunts import Offer

JUDGED_SHARE = 0.8  # of a batch; in one that was judged less, the finds may have been picked out
CURVES, SIMULATIONS, BINS = 30_000, 2000, 40
SLOPES, HIGHEST_FLOOR = np.geomspace(0.7, 5, 30), 0.9
# The rest may not follow the curve of the ranked: their log odds take a step, and may then fall faster.
STEP, FALLS = (0.0, 0.8), (0, 0, 0, 0.5, 1, 2, 4)
LEAD = 3  # is added to each rank, so that the first few count alike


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
            return (
                f"{self.unjudged:,} are unjudged; for an estimate of how many are wanted, first give a "
                "verdict, yes or no, on every candidate of a list"
            )
        return (
            f"about {self.estimate:,.0f} remain among the {self.unjudged:,} unjudged "
            f"(90% interval {self.low:,} to {self.high:,}; {self.drawn:,} were drawn at random)"
        )


def estimate_remaining(standing: Standing, offers: dict[str, Offer]) -> Remaining:
    own, unjudged = [offers.get(one.id) for one in standing.verdicts], int(standing.is_open.sum())
    offered, judged = (Counter(one.batch for one in part if one) for part in (offers.values(), own))
    total, reached, trials = unjudged + int(standing.is_counted.sum()), 0, list[tuple[float, bool, bool]]()
    for offer, is_wanted in compress(zip(own, standing.is_wanted, strict=True), standing.is_counted):
        depth = offer.depth if offer else None
        reached += depth is None and bool(offer or is_wanted)
        if offer and judged[offer.batch] >= JUDGED_SHARE * offered[offer.batch]:
            trials.append((reached + (depth or 0) * (total - reached), is_wanted, depth is not None))
    ranks, is_found, is_drawn = np.reshape(trials, (-1, 3)).T
    if not (is_drawn.any() and unjudged):
        return Remaining(None if unjudged else 0.0, 0, unjudged, unjudged, int(is_drawn.sum()))
    edges = np.geomspace(LEAD, total + LEAD, BINS + 1) - LEAD
    axes = ranks.clip(edges[0], edges[-1]), is_drawn, is_found
    seen = np.histogramdd(axes, [edges, *[np.linspace(0, 1, 3)] * 2])[0]
    unknown = np.maximum(np.diff(edges.clip(reached)) - seen[:, 1].sum(axis=1), 1e-9).cumsum()
    counts = _simulated(
        np.log(edges + LEAD), seen, np.diff((unknown * unjudged / unknown[-1]).round(), prepend=0)
    )
    low, middle, high = np.quantile(counts, (0.05, 0.5, 0.95), method="inverted_cdf")
    return Remaining(float(middle), int(low), int(high), unjudged, int(is_drawn.sum()))


def _simulated(edges: np.ndarray, seen: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Counts among the `unknown`, from the posterior. `seen` counts by bin, by drawn and by found."""
    rng, shape = np.random.default_rng(0), (CURVES, 1)
    half_way, slope = rng.uniform(0, edges[-1] + 1, shape), rng.choice(SLOPES, shape)
    floor = np.exp(rng.uniform(-edges[-1] - 1, np.log(HIGHEST_FLOOR), shape))
    middles = (edges[1:] + edges[:-1]) / 2
    ranked = floor + (1 - floor) * expit(slope * (half_way - middles)).clip(max=0.99)
    fall = rng.choice(FALLS, shape) * np.maximum(middles - middles[np.argmax(unknown > 0)], 0)
    rest = expit(logit(ranked) + rng.normal(*STEP, shape) - fall)
    fit = sum(
        np.log1p(-chances) @ seen[:, kind, 0] + np.log(chances) @ seen[:, kind, 1]
        for kind, chances in enumerate((ranked, rest))
    )
    odds = np.exp(fit - np.max(fit))
    return rng.binomial(unknown.astype(int), rest[rng.choice(CURVES, SIMULATIONS, p=odds / odds.sum())]).sum(
        axis=1
    )
