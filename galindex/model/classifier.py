"""Whatever answers with a type: the interface, and the majority vote among neighbours."""

from typing import Protocol

import numpy as np

DEFAULT_K = 20
UNLABELLED = ""


class Classifier(Protocol):
    def types(self, scaled: np.ndarray, voters: np.ndarray, names: np.ndarray) -> np.ndarray:
        """Each query's class, as a position in the sorted `names`.

        `scaled` has a row of kept features for each query, and `voters` the classes of its labelled
        neighbours, nearest first.
        """

    def to_arrays(self) -> dict[str, np.ndarray]: ...


class Vote:
    def types(self, scaled: np.ndarray, voters: np.ndarray, names: np.ndarray) -> np.ndarray:
        return winners(voters)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {}


VOTE = Vote()


def winners(classes: np.ndarray) -> np.ndarray:
    """The commonest class number in each row of neighbours, nearest first; a tie goes to the nearer."""
    rows, count = np.arange(len(classes)), classes.max() + 1
    numbered = classes + count * rows[:, None]
    return classes[rows, np.bincount(numbered.ravel())[numbered].argmax(axis=1)]


def small_class_note(classes: dict[str, int], k: int) -> str | None:
    """Point out the classes that cannot reach a majority of k votes."""
    small = [f"{name} ({count})" for name, count in sorted(classes.items()) if count <= k // 2]
    if not small or len(classes) < 2:
        return None
    shown = ", ".join(small[:8]) + (f" and {len(small) - 8} more" if len(small) > 8 else "")
    return f"Too few labels for a majority of {k} votes: {shown}. Add labels or use a smaller `k=`."
