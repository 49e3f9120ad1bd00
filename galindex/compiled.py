"""The one way in which galindex compiles a loop.

numba's cache misses edits to other files, so a kernel may call only kernels of its own module.
"""

import multiprocessing
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from galindex.progress import log

# Sums may be reordered, but NaN keeps its meaning.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # no folder for the cache can be written to
        return numba.njit(**OPTIONS)(function)


class _Announcer(event.Listener):
    def __init__(self) -> None:
        # Workers compile side by side, and the first speaks for them all.
        name = multiprocessing.current_process().name
        self.announced = name.startswith("LokyProcess") and not name.endswith("-1")

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("galindex"):
            self.announced = True
            log.warning("Compiling galindex's inner loops. This takes some seconds, once after installing.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
