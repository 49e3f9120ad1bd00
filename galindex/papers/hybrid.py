"""Seo's hybrid: a genetic algorithm that chooses an SVM's settings together with the feature mask."""

import numpy as np

from galindex.model.recipe import Selection
from galindex.model.selection import Trial, select
from galindex.model.svm import Settings
from galindex.model.svm_tuning import COST_RANGE, SHARPNESS_RANGE, Choice, SvmFitness

BITS = 8


def evolve(
    fitness: SvmFitness, selection: Selection, rng: np.random.Generator, fixed: Settings | None = None
) -> Choice:
    """Evolve 8 bits of C, 8 bits of γ and one bit for each feature; with `fixed` settings, the mask alone."""

    def decoded(chromosome: np.ndarray) -> tuple[np.ndarray, Settings]:
        return chromosome[-fitness.width :], fixed or decode_settings(chromosome)

    def measure(chromosome: np.ndarray) -> float:
        mask, settings = decoded(chromosome)
        return fitness(settings, mask) if mask.any() else -np.inf

    width = fitness.width + (0 if fixed else 2 * BITS)
    trial = Trial(measure, width, selection.population, selection.iterations)
    select("steady-ga", trial, rng, patience=selection.patience)
    return Choice(*decoded(trial.best), tuple(trial.history))


def decode_settings(chromosome: np.ndarray) -> Settings:
    """Read the first 16 bits as two numbers, highest bit first, spread evenly over the logarithms."""
    cost, sharpness = np.packbits(chromosome[: 2 * BITS]) / (2**BITS - 1)
    return Settings(
        float(2 ** np.interp(cost, (0, 1), COST_RANGE)),
        float(2 ** np.interp(sharpness, (0, 1), SHARPNESS_RANGE)),
    )
