"""Keeping two OpenMP runtimes out of one process.

On macOS the wheels of FAISS, scikit-learn and PyTorch each bring their own, and a process that runs threads
in two of them crashes (faiss-wheels issues 40 and 73, scikit-learn issue 23574).
"""

import os
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

from galindex.errors import GalindexError
from galindex.parallel.threads import thread_count

T = TypeVar("T")

RUNTIMES_CLASH = sys.platform == "darwin"

_submitting = threading.Lock()


def apart_from_faiss(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function, where runtimes clash in a helper process. Its module must not import FAISS."""
    if not RUNTIMES_CLASH:
        return function(*arguments)
    with _submitting:
        ticket = (helpers := _helpers(os.getpid())).submit(partial(function, *arguments))
    if (result := helpers.result(ticket)) is None:
        raise GalindexError("the process that trains the classifier died; it may need more memory")
    return result


def has_rival_runtime() -> bool:
    """Whether the user's program has loaded one, so that FAISS must start no threads."""
    return RUNTIMES_CLASH and ("sklearn" in sys.modules or "torch" in sys.modules)


@cache
def _helpers(process: int) -> Any:
    from galindex.parallel.processes import LocalPool

    return LocalPool(min(thread_count(), 4))
