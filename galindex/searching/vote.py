"""The majority vote among neighbours."""

import numpy as np

DEFAULT_K = 20


def winners(classes: np.ndarray) -> np.ndarray:
    """The commonest class number in each line of neighbours, nearest first; a tie goes to the nearer."""
    lines = np.arange(len(classes))
    tally = np.zeros((len(classes), classes.max() + 1), dtype=np.int32)
    np.add.at(tally, (lines[:, None], classes), 1)
    return classes[lines, np.take_along_axis(tally, classes, 1).argmax(axis=1)]


def small_class_note(classes: dict[str, int], k: int) -> str | None:
    """Point out the classes that cannot reach a majority of k votes."""
    small = [f"{name} ({count})" for name, count in sorted(classes.items()) if count <= k // 2]
    if not small or len(classes) < 2:
        return None
    shown = ", ".join(small[:8]) + (f" and {len(small) - 8} more" if len(small) > 8 else "")
    return f"Too few labels for a majority of {k} votes: {shown}. Add labels or use a smaller --k."
