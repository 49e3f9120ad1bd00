"""A genetic algorithm, with the settings in Table 1 of Abd El Aziz, Selim and Xiong 2017."""

from collections.abc import Iterator

import numpy as np

from galindex.model.selection import Trial

CROSSOVER_CHANCE = 0.7
MUTATED_SHARE = 0.4  # of the children
MUTATION_RATE = 0.1  # of a mutated child's bits


class Population:
    """The best distinct masks so far, best first."""

    def __init__(self, trial: Trial, rng: np.random.Generator) -> None:
        self._trial, self._rng = trial, rng
        self._masks, self._scores = np.empty((0, trial.width), dtype=bool), np.empty(0)
        self.admit(trial.start(rng) > 0)

    def admit(self, children: np.ndarray) -> None:
        """Score the children, and let them displace worse members."""
        masks = np.vstack([children, self._masks])
        scores = np.concatenate([self._trial.score(children), self._scores])
        distinct = np.array([*{mask.tobytes(): row for row, mask in enumerate(masks)}.values()])
        best = distinct[np.argsort(-scores[distinct], kind="stable")[: self._trial.population]]
        self._masks, self._scores = masks[best], scores[best]

    def breed(self, count: int, crossover_chance: float) -> np.ndarray:
        """`count` children, two from each pair of parents. A parent is the better of two random members.

        Crossover is uniform, because the order of the features means nothing.
        """
        pairs = -(-count // 2)
        mothers, fathers = self._masks[self._rng.integers(len(self._masks), size=(2, 2, pairs)).min(axis=0)]
        swapped = (self._rng.random(mothers.shape) < 0.5) & (self._rng.random((pairs, 1)) < crossover_chance)
        return np.vstack([np.where(swapped, fathers, mothers), np.where(swapped, mothers, fathers)])[:count]


def search(trial: Trial, rng: np.random.Generator) -> Iterator[None]:
    """Each generation breeds as many children as there are members, and the best of both survive."""
    population = Population(trial, rng)
    while True:
        yield
        children = population.breed(trial.population, CROSSOVER_CHANCE)
        mutated = rng.permutation(len(children)) < round(MUTATED_SHARE * len(children))
        population.admit(children ^ (mutated[:, None] & (rng.random(children.shape) < MUTATION_RATE)))
