"""The process that galindex runs in. The command line and the workers are its own; any other is a host's."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_is_owned = False
_limits_turn, _limiting = threading.Lock(), 0
_limiter: Any = None


def own_process() -> None:
    """Declare that no one else's code runs here, so that settings of the whole process may change."""
    global _is_owned
    _is_owned = True
    # Idle BLAS threads otherwise spin for a tenth of a second after each product, on the workers' cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    logging.getLogger("tifffile").disabled = True


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small products, on which BLAS threads only wait for each other. A host keeps its own setting."""
    global _limiting, _limiter
    if not _is_owned:
        yield
        return
    from threadpoolctl import threadpool_limits

    with (
        _limits_turn
    ):  # the setting is the process's, so the first thread in sets it and the last restores it
        _limiter, _limiting = _limiter if _limiting else threadpool_limits(1, "blas"), _limiting + 1
    try:
        yield
    finally:
        with _limits_turn:
            if not (_limiting := _limiting - 1):
                _limiter.restore_original_limits()


class _ThisThread:
    """Stands where a warning filter has its pattern."""

    def __init__(self) -> None:
        self.thread: int | None = threading.get_ident()

    def match(self, message: str) -> bool:
        return self.thread == threading.get_ident()


@contextmanager
def quietly() -> Iterator[None]:
    """Drop this thread's warnings. `catch_warnings` would drop every thread's, and mix up their filters."""
    pattern, filters = _ThisThread(), warnings.filters
    rule = ("ignore", pattern, Warning, None, 0)
    filters.insert(0, rule)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        pattern.thread = None
        if rule in filters:
            filters.remove(rule)  # type: ignore[attr-defined]
