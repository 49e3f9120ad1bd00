"""Putting features on one scale."""

from dataclasses import dataclass

import numpy as np

from galindex.parallel.host import quietly

# A feature that more of the rows lack, such as colour in a mixed collection, is not used at all.
MISSING_SHARE = 0.05
SOFT_LIMIT = 3.0


@dataclass(frozen=True)
class Scaling:
    """(x - centre) / spread, with NaN as 0. With a finite `limit`, values are squeezed smoothly inside it.

    Then come the `weights`, if there are any.
    """

    centre: np.ndarray
    spread: np.ndarray
    limit: float = np.inf
    weights: np.ndarray | None = None

    def __call__(self, features: np.ndarray) -> np.ndarray:
        scaled = (features - self.centre) / self.spread
        scaled[np.isnan(scaled)] = 0
        scaled = scaled if np.isinf(self.limit) else self.limit * np.tanh(scaled / self.limit)
        return scaled if self.weights is None else scaled * self.weights

    def take(self, columns: np.ndarray) -> "Scaling":
        weights = None if self.weights is None else self.weights[columns]
        return Scaling(self.centre[columns], self.spread[columns], self.limit, weights)


def informative(features: np.ndarray) -> np.ndarray:
    """Which features were measured for nearly all rows and vary between them, if any of them vary."""
    measured = np.isnan(features).mean(axis=0) <= MISSING_SHARE
    varying = measured & (np.fmax.reduce(features) > np.fmin.reduce(features))
    return varying if varying.any() else measured


def fit_scaling(features: np.ndarray, method: str) -> Scaling:
    """`standard` uses the mean and standard deviation; `robust` takes them after clipping the extremes."""
    if method == "none":
        return Scaling(np.zeros(features.shape[1]), np.ones(features.shape[1]))
    values = features.astype(np.float64)
    with quietly():  # a column of NaN alone
        if method == "robust":
            clipped = np.clip(values, *np.nanpercentile(values, (1, 99), axis=0))
            values = np.where(np.nanstd(clipped, axis=0) > 1e-9, clipped, values)
        centre, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    limit = SOFT_LIMIT if method == "robust" else np.inf
    return Scaling(np.nan_to_num(centre), np.where(spread > 0, spread, 1), limit)
