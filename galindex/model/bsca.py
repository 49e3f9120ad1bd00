"""The binary sine cosine algorithm: Abd El Aziz, Selim and Xiong 2017, eq. 10 to 14."""

from collections.abc import Iterator

import numpy as np

from galindex.model.selection import Trial

AMPLITUDE = 2.0  # a, from the paper's Table 1
BOUND = 4.0


def search(trial: Trial, rng: np.random.Generator) -> Iterator[None]:
    """Move each position about the best one, by a swing that shrinks to nothing at the last iteration.

    Eq. 14 keeps a feature where the sigmoid of its position exceeds σ; with σ = 0.5, where it is positive.
    The swing grows with the position, so a confident start would be forgotten at once. A warm start
    therefore sets each feature's own σ from the prior, and undoes the moves that make a solution worse.
    """
    is_warm = trial.prior is not None
    prior = np.zeros(trial.width) if trial.prior is None else trial.prior
    positions = kept = trial.start(rng) - prior
    kept_scores = np.full(trial.population, -np.inf)
    destination, record = positions[0], -np.inf
    for iteration in range(1, trial.iterations + 1):
        scores = trial.score(positions + prior > 0)
        if scores.max() > record:
            destination, record = positions[scores.argmax()].copy(), scores.max()
        if is_warm:
            positions = kept = np.where((scores >= kept_scores)[:, None], positions, kept)
            kept_scores = np.maximum(scores, kept_scores)
        yield
        shape, r1 = positions.shape, AMPLITUDE * (1 - iteration / trial.iterations)
        r2, r3, r4 = rng.uniform(0, 2 * np.pi, shape), rng.uniform(0, 2, shape), rng.random(shape)
        swing = r1 * np.where(r4 < 0.5, np.sin(r2), np.cos(r2)) * np.abs(r3 * destination - positions)
        positions = np.clip(positions + swing, -BOUND, BOUND)
