"""Binary particle swarm optimisation, with the settings in Table 1 of Abd El Aziz, Selim and Xiong 2017."""

from collections.abc import Iterator

import numpy as np

from galindex.model.selection import Trial

INERTIA = 0.5
COGNITIVE = 1.0
SOCIAL = 2.0  # the table's second "cognitive coefficient"
MAX_SPEED = 1.0


def search(trial: Trial, rng: np.random.Generator) -> Iterator[None]:
    """Pull each particle towards its own best position and the swarm's.

    Positions become masks as in BSCA, by eq. 14. Drawing each bit from the sigmoid of its velocity instead
    would, at this top speed, leave every bit wrong at least 27% of the time.
    """
    positions = trial.start(rng)
    velocities = np.zeros_like(positions)
    own_best, own_record = positions.copy(), np.full(trial.population, -np.inf)
    while True:
        scores = trial.score(positions > 0)
        improved = scores > own_record
        own_best[improved], own_record[improved] = positions[improved], scores[improved]
        yield
        to_own = COGNITIVE * rng.random(positions.shape) * (own_best - positions)
        to_swarm = SOCIAL * rng.random(positions.shape) * (own_best[own_record.argmax()] - positions)
        velocities = np.clip(INERTIA * velocities + to_own + to_swarm, -MAX_SPEED, MAX_SPEED)
        positions = positions + velocities
