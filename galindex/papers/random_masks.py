"""The best of many random masks: what a search has to beat to show that it learns from its trials."""

from collections.abc import Iterator

import numpy as np

from galindex.model.selection import Trial


def search(trial: Trial, rng: np.random.Generator) -> Iterator[None]:
    """Draw a new start at every step. Of a warm start only the masks' sizes are kept, not its ranking."""
    while True:
        masks = trial.scatter(rng) > 0
        trial.score(masks if trial.prior is None else rng.permuted(masks, axis=1))
        yield
