"""Describing many files, in order: here, on every core, or on a Dask cluster."""

import ctypes
import itertools
import os
import platform
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import cv2

from galindex.cutout import Cutout
from galindex.describing.description import Description, content_hash
from galindex.errors import BadImageError, GalindexError
from galindex.progress import progress
from galindex.reading import Source, read

T = TypeVar("T")

GROUP_FILES, GROUP_BYTES = 16, 16 << 20  # described together
CHUNK_SECONDS = 0.2
CHUNK_FILES = 256
CHUNKS_PER_WORKER = 3
# Starting workers takes about a second, so shorter jobs stay in this process.
POOL_SECONDS = 2.5
POOL_FILES = 2500
FEW_FILES = 4
WORKER_THREADS = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
KILLED_ITS_WORKER = "the worker reading it died twice; it may need too much memory"


class Task(NamedTuple):
    """A source to describe, unless its content hash is the one that the index already has."""

    source: Source
    known_content: str = ""


Outcome = Description | BadImageError | None  # None: the content is the known one


class Done(NamedTuple):
    outcomes: list[Outcome]
    seconds: float


@dataclass(frozen=True)
class Job:
    """How to describe. Calling it has no side effects, so a lost call can be repeated."""

    families: Sequence[str]
    galaxy: bool

    def __call__(self, tasks: Sequence[Task]) -> Done:
        started = time.perf_counter()
        outcomes: list[Outcome] = []
        group: list[tuple[Task, Cutout | Outcome]] = []
        for number, task in enumerate(tasks, 1):
            group.append((task, _guarded(task, partial(self._read, task))))
            held = sum(item.pixels.nbytes for _, item in group if isinstance(item, Cutout))
            if len(group) == GROUP_FILES or held > GROUP_BYTES or number == len(tasks):
                outcomes, group = outcomes + self._describe(group), []
        return Done(outcomes, time.perf_counter() - started)

    def _read(self, task: Task) -> Cutout | None:
        cutout = read(task.source, screen=self.galaxy)
        return None if task.known_content and content_hash(cutout) == task.known_content else cutout

    def _describe(self, group: Sequence[tuple[Task, Cutout | Outcome]]) -> list[Outcome]:
        from galindex.describing.describe import describe_many

        cutouts = [item for _, item in group if isinstance(item, Cutout)]
        done = _guarded(group[0][0], partial(describe_many, cutouts, self.families, galaxy=self.galaxy))
        if isinstance(done, BadImageError):  # one at a time, to see which file it was
            return [done] if len(group) == 1 else [self._describe([member])[0] for member in group]
        return [done.pop(0) if isinstance(item, Cutout) else item for _, item in group]


def _guarded(task: Task, work: Callable[[], T]) -> T | BadImageError:
    try:
        return work()
    except BadImageError as error:
        reason = error.reason
    except MemoryError:
        reason = "there is not enough memory to describe it; use fewer workers or a smaller image"
    except (GalindexError, ImportError, OSError):  # the installation's fault, not the file's
        raise
    except Exception as error:  # one odd picture must not stop every night's batch
        reason = f"describing it failed with {error!r}; please report this, with the file"
    return BadImageError(str(task.source), reason)


@cache
def tune_worker() -> None:
    """Suit this process to describing, on one thread."""
    cv2.setNumThreads(1)
    if platform.libc_ver()[0] == "glibc":
        # It hands each image's memory back to the system, more eagerly still under Dask, and the page faults
        # of taking it again cost up to a third of the time. -1 is M_TRIM_THRESHOLD, -3 M_MMAP_THRESHOLD.
        for option, size in ((-1, 128 << 20), (-3, 32 << 20)):
            ctypes.CDLL(None).mallopt(option, size)


class Pool(Protocol):
    """Workers somewhere. `submit` returns a ticket for `result`, which gives None if the worker died."""

    size: int

    def submit(self, job: Job, tasks: Sequence[Task]) -> Any: ...
    def result(self, ticket: Any) -> Done | None: ...
    def close(self) -> None: ...


class LocalPool:
    """Worker processes. Unlike those of `multiprocessing`, loky's do not re-run the user's script."""

    def __init__(self, size: int) -> None:
        self.size = min(size, 4 * (os.cpu_count() or 1))
        self._executor: Any = None

    def submit(self, job: Job, tasks: Sequence[Task]) -> Any:
        import loky

        try:
            if self._executor:
                return self._executor.submit(job, tasks)
        except loky.BrokenProcessPool:
            self.close()
        # Ctrl-C cannot interrupt another thread halfway through starting a process.
        with ThreadPoolExecutor(1) as starter:
            return starter.submit(self._start, job, tasks).result()

    def result(self, ticket: Any) -> Done | None:
        import loky

        try:
            return ticket.result()
        except loky.BrokenProcessPool:
            return None

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)

    def _start(self, job: Job, tasks: Sequence[Task]) -> Any:
        from multiprocessing import resource_tracker

        import loky

        try:
            self._executor = loky.ProcessPoolExecutor(
                self.size, initializer=_prepare_worker, initargs=(os.getpid(),), env=WORKER_THREADS
            )
            if os.name != "nt":  # workers inherit the mask, which covers them while they import
                resource_tracker.ensure_running()  # starting it later would lift the mask
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            return self._executor.submit(job, tasks)
        except OSError as error:
            raise GalindexError(f"cannot start worker processes ({error}); try --workers 1") from error


def _prepare_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=leave_with_parent, daemon=True).start()
    tune_worker()


def describe_all(
    job: Job,
    tasks: Iterable[Task],
    total: int,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    isolate: bool = False,
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome, in order, with a bounded number in flight.

    By default short jobs stay in this process. With `isolate` none does, since a file may kill its reader.
    """
    import loky

    remaining, cores = iter(tasks), workers or loky.cpu_count()
    is_long = total > (FEW_FILES if workers else POOL_FILES)
    with progress("Describing", total) as advance:
        if not (scheduler or isolate or (is_long and cores > 1)):
            for pair in _here(job, remaining, total, POOL_SECONDS if cores > 1 else float("inf")):
                yield pair
                advance(1)
        if (first := next(remaining, None)) is None:
            return
        with closing(_pool(cores, scheduler)) as pool:
            for chunk, outcomes in _in_pool(pool, job, itertools.chain([first], remaining)):
                yield from zip(chunk, outcomes, strict=True)
                advance(len(chunk))


def _pool(cores: int, scheduler: str | None) -> Pool:
    if not scheduler:
        return LocalPool(cores)
    from galindex.describing.cluster import ClusterPool

    return ClusterPool(scheduler)


def _here(job: Job, tasks: Iterator[Task], total: int, patience: float) -> Iterator[tuple[Task, Outcome]]:
    """Describe in this process, until it is clear that the rest would take longer than `patience`."""
    spent = slowest = 0.0
    for done, task in enumerate(tasks, 1):
        [outcome], seconds = job([task])
        yield task, outcome
        spent, slowest = spent + seconds, max(slowest, seconds)  # the slowest has loaded the kernels
        if done >= FEW_FILES and (spent - slowest) / (done - 1) * (total - done) > patience:
            return


def _in_pool(pool: Pool, job: Job, tasks: Iterator[Task]) -> Iterator[tuple[list[Task], list[Outcome]]]:
    flying: deque[tuple[list[Task], Any]] = deque()
    size = 1
    while True:
        while len(flying) < pool.size * CHUNKS_PER_WORKER and (chunk := list(itertools.islice(tasks, size))):
            flying.append((chunk, pool.submit(job, chunk)))
        if not flying:
            return
        chunk, ticket = flying.popleft()
        if done := pool.result(ticket):
            fitting = int(CHUNK_SECONDS * len(chunk) / max(done.seconds, 1e-6))
            size = max(1, min(fitting, 2 * size, CHUNK_FILES))
            yield chunk, done.outcomes
            continue
        # The others end first, so that whatever kills a worker next is the file that it was given.
        is_lost = [pool.result(ticket) is None for _, ticket in flying]
        yield chunk, [_alone(pool, job, task) for task in chunk]
        flying = deque(
            (chunk, pool.submit(job, chunk) if lost else ticket)
            for (chunk, ticket), lost in zip(flying, is_lost, strict=True)
        )


def _alone(pool: Pool, job: Job, task: Task) -> Outcome:
    """Describe one file by itself, so that if it kills its worker, no other file is blamed."""
    for _attempt in range(2):
        if done := pool.result(pool.submit(job, [task])):
            return done.outcomes[0]
    if not pool.result(pool.submit(job, [])):
        raise GalindexError(
            "the workers die even with no file to read; give them more memory or try --workers 1, "
            "and run the same command to resume"
        )
    return BadImageError(str(task.source), KILLED_ITS_WORKER)
