"""The one pool of threads, for work that releases the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

Part = TypeVar("Part")
T = TypeVar("T")


def thread_count() -> int:
    """The cores that this process may use, or fewer if OMP_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(asked))) if asked.isdecimal() else cores


def in_threads(work: Callable[[Part], T], parts: Sequence[Part]) -> list[T]:
    """`work` for each part, in order. The calling thread does a share, and `work` may not call this again."""
    count = max(1, min(thread_count(), len(parts)))

    def share(first: int) -> list[T]:
        return [work(part) for part in parts[first::count]]

    pending = [on_own_thread(partial(share, first)) for first in range(1, count)]
    shares = [share(0), *(future.result() for future in pending)]
    return [shares[number % count][number // count] for number in range(len(parts))]


def on_own_thread(work: Callable[[], T]) -> Future[T]:
    return _pool(os.getpid()).submit(work)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(thread_name_prefix="galindex")
