"""Running many tasks in order: here, on every core, or on a Dask cluster, and outliving any worker."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Protocol, TypeVar

import loky

from galindex.errors import GalindexError
from galindex.parallel.processes import LocalPool

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Work = Callable[[Sequence[Task]], list[Outcome]]  # without side effects, so that a lost call can be repeated

CHUNK_SECONDS = 0.2
CHUNK_TASKS = 256
CHUNKS_PER_WORKER = 3
# Starting workers takes about a second, so shorter jobs stay in this process.
POOL_SECONDS = 2.5
POOL_TASKS = 2500
FEW_TASKS = 4
HUNG_SECONDS = 300.0  # several times what the largest file within the limits takes


class Pool(Protocol):
    """Workers somewhere. `submit` returns a ticket for `result`, which gives None if the worker was lost."""

    size: int

    def submit(self, work: Callable[[], Any]) -> Any: ...
    def result(self, ticket: Any, patience: float) -> Any: ...
    def close(self) -> None: ...


def run_all(
    work: Work[Task, Outcome],
    tasks: Iterable[Task],
    total: int,
    if_fatal: Callable[[Task], Outcome],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    isolate: bool = False,
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome, with a bounded number in flight.

    `if_fatal` gives the outcome of a task that kills or hangs its worker. By default short jobs stay in this
    process; with `isolate` none does.
    """
    remaining, cores = iter(tasks), workers or loky.cpu_count()
    is_long = total > (FEW_TASKS if workers else POOL_TASKS)
    if not (scheduler or isolate or (is_long and cores > 1)):
        yield from _here(work, remaining, total, POOL_SECONDS if cores > 1 else float("inf"))
    if (first := next(remaining, None)) is None:
        return
    from galindex.parallel.cluster import ClusterPool

    with closing(ClusterPool(scheduler) if scheduler else LocalPool(cores)) as pool:
        for chunk, outcomes in _in_pool(pool, work, itertools.chain([first], remaining), if_fatal):
            yield from zip(chunk, outcomes, strict=True)


def _timed(work: Work[Task, Outcome], tasks: Sequence[Task]) -> tuple[list[Outcome], float]:
    started = time.perf_counter()
    return work(tasks), time.perf_counter() - started


def _here(
    work: Work[Task, Outcome], tasks: Iterator[Task], total: int, patience: float
) -> Iterator[tuple[Task, Outcome]]:
    """Work in this process, until it is clear that the rest would take longer than `patience`."""
    spent = slowest = 0.0
    for done, task in enumerate(tasks, 1):
        [outcome], seconds = _timed(work, [task])
        yield task, outcome
        spent, slowest = spent + seconds, max(slowest, seconds)  # the slowest has loaded the kernels
        if done >= FEW_TASKS and (spent - slowest) / (done - 1) * (total - done) > patience:
            return


def _in_pool(
    pool: Pool, work: Work[Task, Outcome], tasks: Iterator[Task], if_fatal: Callable[[Task], Outcome]
) -> Iterator[tuple[list[Task], list[Outcome]]]:
    def submit(chunk: list[Task]) -> Any:
        return pool.submit(partial(_timed, work, chunk))

    def alone(task: Task) -> Outcome:
        for _attempt in range(2):
            if done := pool.result(submit([task]), HUNG_SECONDS):
                return done[0][0]
        if not pool.result(submit([]), HUNG_SECONDS):
            raise GalindexError(
                "the workers die even with no file to read; give them more memory or try `workers=1`, "
                "and run the same command to resume"
            )
        return if_fatal(task)

    flying: deque[tuple[list[Task], Any]] = deque()
    size = 1
    while True:
        while len(flying) < pool.size * CHUNKS_PER_WORKER and (chunk := list(itertools.islice(tasks, size))):
            flying.append((chunk, submit(chunk)))
        if not flying:
            return
        chunk, ticket = flying.popleft()
        if done := pool.result(ticket, HUNG_SECONDS):
            outcomes, seconds = done
            size = max(1, min(int(CHUNK_SECONDS * len(chunk) / max(seconds, 1e-6)), 2 * size, CHUNK_TASKS))
            yield chunk, outcomes
            continue
        # The others end first, so that whatever kills a worker next is the task that it was given.
        is_lost = [pool.result(ticket, HUNG_SECONDS) is None for _, ticket in flying]
        yield chunk, [alone(task) for task in chunk]
        flying = deque(
            (chunk, submit(chunk) if lost else ticket)
            for (chunk, ticket), lost in zip(flying, is_lost, strict=True)
        )
