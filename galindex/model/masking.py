"""Choosing the feature mask: what a selector is asked to maximise, and where it starts."""

import numpy as np

from galindex.model.fitness import KnnFitness
from galindex.model.folds import sample_rows
from galindex.model.metric import CLASS_WEIGHT
from galindex.model.recipe import Recipe
from galindex.model.selection import Trial, select

# A mask larger than the recipe's share must gain this much fitness, which chance alone does not.
OVERSIZE_COST = 0.03
# So strong a ridge keeps useful features that repeat each other, whose noise then averages out.
RIDGE = 1.0
RANKING_ROUNDS = 25
PRIOR_SPREAD = 24.0  # from the worst rank to the best; only ranks near the cut are in real doubt


def choose_mask(scaled: np.ndarray, classes: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> Trial:
    """Run the recipe's selector on labelled rows. The mask is the `best` of the finished trial."""
    settings, width = recipe.selection, scaled.shape[1]
    rows = sample_rows(len(classes), settings.sample, rng)
    knn = KnnFitness(classes[rows], settings.neighbours, settings.folds, rng)
    sample, regression = scaled[rows].astype(np.float32), ClassRegression(scaled, classes)
    largest = max(1, int(settings.share * width))

    def fitness(mask: np.ndarray) -> float:
        if settings.fitness == "accuracy":
            score = knn.accuracy(sample[:, mask])
        else:
            score = knn.precision(regression.space(sample, mask))
        return score - OVERSIZE_COST * (mask.sum() > largest)

    prior = None
    if settings.warm_start:
        prior = PRIOR_SPREAD * (regression.ranks() + 0.5 - (width - np.ceil(0.98 * largest))) / width
    trial = select(
        settings.method,
        Trial(fitness, width, settings.population, settings.iterations, prior),
        rng,
        patience=settings.patience,
    )
    if settings.warm_start:  # the search began at the size limit, and may have needed every feature
        trial.score(np.ones((1, width), dtype=bool))
    return trial


class ClassRegression:
    """A ridge regression from features to classes: a quick stand-in for the learned normalisation."""

    def __init__(self, scaled: np.ndarray, classes: np.ndarray) -> None:
        centred, shares = scaled - scaled.mean(axis=0), np.bincount(classes) / len(classes)
        self._covariance = centred.T @ centred / len(centred)
        self._penalised = self._covariance + RIDGE * (self._covariance.diagonal().mean() or 1) * np.eye(
            centred.shape[1]
        )
        sums = np.zeros((len(shares), centred.shape[1]))
        np.add.at(sums, classes, centred)
        # Rare classes count for more, half way to equal weight.
        self._cross = sums.T / len(centred) * np.maximum(shares, 1e-9) ** -0.25

    def ranks(self) -> np.ndarray:
        """From 0 for the first feature to go, dropping again and again those that the fit misses least."""
        width = len(self._cross)
        left, ranks = np.arange(width), np.empty(width)
        while len(left):
            inverse = np.linalg.inv(self._penalised[np.ix_(left, left)])
            order = np.argsort(np.square(inverse @ self._cross[left]).sum(axis=1) / inverse.diagonal())
            going, staying = np.split(left[order], [-(-width // RANKING_ROUNDS)])
            ranks[going] = width - len(left) + np.arange(len(going))
            left = np.sort(staying)
        return ranks

    def space(self, sample: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The kept features beside the class scores that they predict, weighted as they will be searched."""
        weights = np.linalg.solve(self._penalised[np.ix_(mask, mask)], self._cross[mask])
        kept, spread = sample[:, mask], np.sqrt(self._covariance.diagonal()[mask].sum()) or 1
        return np.hstack([kept / np.float32(spread), kept @ (CLASS_WEIGHT * weights).astype(np.float32)])
