"""The steady-state genetic algorithm that Seo calls the static population model (section 2.1)."""

from collections.abc import Iterator

import numpy as np

from galindex.model.selection import Trial
from galindex.papers.ga import Population

FLIPS_PER_CHILD = 1.5  # on average; the paper says only that the rate is very small


def search(trial: Trial, rng: np.random.Generator) -> Iterator[None]:
    """Two parents at a time have two children, which replace the worst members if they are no worse.

    One step is as many children as there are members, so that it costs what a step of any selector does.
    """
    population = Population(trial, rng)
    rate = min(FLIPS_PER_CHILD / trial.width, 0.5)
    while True:
        yield
        for born in range(0, trial.population, 2):
            children = population.breed(min(2, trial.population - born), crossover_chance=1)
            population.admit(children ^ (rng.random(children.shape) < rate))
