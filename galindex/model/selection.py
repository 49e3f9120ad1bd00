"""Searches for the best feature mask. To add one, write a module that defines `search` and name it here.

`search(trial, rng)` is a generator that scores one population through `trial.score` per step. `select`
decides when to stop and keeps the best mask, so every selector gets the same budget and bookkeeping.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module

import numpy as np

from galindex.progress import progress

SELECTOR_MODULES = {
    "bsca": "galindex.model.bsca",
    "pso": "galindex.papers.pso",
    "ga": "galindex.papers.ga",
    "steady-ga": "galindex.papers.steady_ga",
    "random": "galindex.papers.random_masks",
}
HYBRID_MODULE = "galindex.papers.hybrid"  # chooses an SVM's settings too
NEGLIGIBLE_GAIN = 1e-4


@dataclass
class Trial:
    """One search over masks of `width` bits, in which True means that a feature is kept.

    Attributes:
        fitness: Higher is better. It is never called with an empty mask.
        prior: For a warm start, each feature's log-odds of being kept.
        history: The best fitness after each iteration.
    """

    fitness: Callable[[np.ndarray], float]
    width: int
    population: int
    iterations: int
    prior: np.ndarray | None = None
    best: np.ndarray = field(init=False)
    best_fitness: float = field(default=-np.inf, init=False)
    history: list[float] = field(default_factory=list, init=False)
    evaluations: int = field(default=0, init=False)
    _known: dict[bytes, float] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.best = np.ones(self.width, dtype=bool)

    def scatter(self, rng: np.random.Generator) -> np.ndarray:
        """A population of random positions about the prior. A positive one means that a feature is kept."""
        return rng.uniform(-1, 1, (self.population, self.width)) + (0 if self.prior is None else self.prior)

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """The first positions: a scatter that includes the prior itself, if there is one."""
        positions = self.scatter(rng)
        if self.prior is not None:
            positions[0] = self.prior
        return positions

    def score(self, masks: np.ndarray) -> np.ndarray:
        """The fitness of each row of `masks`."""
        scores = np.empty(len(masks))
        for number, mask in enumerate(masks):
            key = mask.tobytes()
            if key not in self._known:
                self._known[key] = self.fitness(mask) if mask.any() else -np.inf
            scores[number] = self._known[key]
            if scores[number] > self.best_fitness:
                self.best, self.best_fitness = mask.copy(), float(scores[number])
        self.evaluations += len(masks)
        return scores


def select(method: str, trial: Trial, rng: np.random.Generator, *, patience: int | None = None) -> Trial:
    """Run a selector to the last iteration, or until `patience` iterations bring almost nothing."""
    steps = import_module(SELECTOR_MODULES[method]).search(trial, rng)
    with progress("Selecting features", trial.iterations) as advance:
        for _ in steps:
            trial.history.append(trial.best_fitness)
            advance(1)
            earlier = trial.history[-1 - patience] if patience and len(trial.history) > patience else -np.inf
            if len(trial.history) == trial.iterations or trial.best_fitness - earlier < NEGLIGIBLE_GAIN:
                break
    return trial
