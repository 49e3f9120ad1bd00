"""The one way in which galindex compiles a loop.

numba's cache misses edits to other files, so a kernel may call only kernels of its own module.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from galindex.progress import log

# Sums may be reordered, but NaN keeps its meaning.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # no folder for the cache can be written to
        return numba.njit(**OPTIONS)(function)


def announce_compiling(one_kernel: Any) -> None:
    """Explain the wait, if no kernel of this one's package has been compiled yet."""
    folder = one_kernel.stats.cache_path
    if not (folder and any(Path(folder).glob("*.nbi"))):
        log.warning("Compiling galindex's inner loops. This takes up to a minute, once after installing.")
