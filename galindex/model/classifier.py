"""Whatever answers with a type: the interface, and the majority vote among neighbours."""

from typing import Protocol

import numpy as np

DEFAULT_K = 20
UNLABELLED = ""


class Classifier(Protocol):
    def types(self, scaled: np.ndarray, voters: np.ndarray, names: np.ndarray) -> np.ndarray:
        """Each query's class, as a position in the sorted `names`.

        `scaled` has a row of kept features for each query, and `voters` the classes of its labelled
        neighbours, nearest first, and then -1 in place of those that are not to vote.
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
    rows, count = np.arange(len(classes)), classes.max() + 2
    numbered = classes + 1 + count * rows[:, None]
    return classes[rows, (np.bincount(numbered.ravel())[numbered] * (classes >= 0)).argmax(axis=1)]


def usual_voters(labels: int) -> int:
    return int(np.clip(labels**0.5 - 2, 1, DEFAULT_K))


def suited_voters(classes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rows of neighbours with -1 for those that do not vote, where the user has named no number.

    Few labels get few voters. The nearest galaxy's class, if it is too small to win among those, is
    first tried among as many as it could be the majority of. `sizes` counts each class's labels.
    """
    usual = usual_voters(sizes.sum())
    fewer = np.minimum(2 * sizes[classes[:, :1]] - 1, usual)
    tried = np.where(np.arange(classes.shape[1]) < fewer, classes, -1)
    is_won = 2 * (tried == classes[:, :1]).sum(axis=1, keepdims=True) > fewer
    return np.where(is_won, tried, np.where(np.arange(classes.shape[1]) < usual, classes, -1))


def small_class_note(classes: dict[str, int], k: int) -> str | None:
    """Point out the classes that cannot reach a majority of k votes."""
    small = [f"{name} ({count})" for name, count in sorted(classes.items()) if count <= k // 2]
    if not small or len(classes) < 2:
        return None
    shown = ", ".join(small[:8]) + (f" and {len(small) - 8} more" if len(small) > 8 else "")
    return f"Too few labels for a majority of {k} votes: {shown}. Add labels, or leave out `k=`."
