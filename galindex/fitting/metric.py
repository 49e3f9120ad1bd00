import numpy as np


def fit_metric(scaled: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    return None
