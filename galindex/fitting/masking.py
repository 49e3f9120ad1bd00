"""Choosing the feature mask: what a selector is asked to maximise, and where it starts."""

import numpy as np

from galindex.fitting.fitness import KnnFitness
from galindex.fitting.folds import sample_rows
from galindex.fitting.selectors import Trial, select
from galindex.recipe import Recipe


def choose_mask(scaled: np.ndarray, classes: np.ndarray, recipe: Recipe, rng: np.random.Generator) -> Trial:
    """Run the recipe's selector on labelled rows. The mask is the `best` of the finished trial."""
    settings = recipe.selection
    rows = sample_rows(len(classes), settings.sample, rng)
    sample, knn = scaled[rows], KnnFitness(classes[rows], settings.neighbours, settings.folds, rng)
    measure = knn.accuracy if settings.fitness == "accuracy" else knn.precision

    def fitness(mask: np.ndarray) -> float:
        return measure(sample[:, mask]) - settings.feature_cost * float(mask.mean())

    trial = Trial(fitness, scaled.shape[1], settings.population, settings.iterations)
    return select(settings.method, trial, rng, patience=settings.patience)
