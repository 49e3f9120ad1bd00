"""The binary sine cosine algorithm: Abd El Aziz, Selim and Xiong 2017, eq. 10 to 14."""

from collections.abc import Iterator

import numpy as np

from galindex.fitting.selectors import Trial

AMPLITUDE = 2.0  # a, from the paper's Table 1
BOUND = 4.0


def search(trial: Trial, rng: np.random.Generator) -> Iterator[None]:
    """Move each position about the best one, by a swing that shrinks to nothing at the last iteration.

    Eq. 14 keeps a feature where the sigmoid of its position exceeds σ; with σ = 0.5, where it is positive.
    """
    shape = (trial.population, trial.width)
    positions = rng.uniform(-1, 1, shape)
    if trial.prior is not None:
        positions += trial.prior
        positions[0] = trial.prior
    destination, record = positions[0], -np.inf
    for iteration in range(1, trial.iterations + 1):
        scores = trial.score(positions > 0)
        if scores.max() > record:
            destination, record = positions[scores.argmax()].copy(), scores.max()
        yield
        r1 = AMPLITUDE * (1 - iteration / trial.iterations)
        r2, r3, r4 = rng.uniform(0, 2 * np.pi, shape), rng.uniform(0, 2, shape), rng.random(shape)
        swing = r1 * np.where(r4 < 0.5, np.sin(r2), np.cos(r2)) * np.abs(r3 * destination - positions)
        positions = np.clip(positions + swing, -BOUND, BOUND)
