"""The best of many random masks: what a search has to beat to show that it learns from its trials."""

from collections.abc import Iterator

import numpy as np

from galindex.fitting.selectors import Trial


def search(trial: Trial, rng: np.random.Generator) -> Iterator[None]:
    """Begin as the other selectors do, and then draw a new start at every step."""
    trial.score(trial.start(rng) > 0)
    while True:
        yield
        trial.score(trial.scatter(rng) > 0)
