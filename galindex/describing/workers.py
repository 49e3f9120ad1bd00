"""Describing many files, in order: here, on every core, or on a Dask cluster."""

import itertools
import os
import signal
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import cv2

from galindex import __version__
from galindex.describing.describe import Description, content_hash, describe
from galindex.errors import BadImageError, GalindexError
from galindex.progress import progress
from galindex.reading import Source, read

CHUNK_SECONDS = 0.1
CHUNKS_PER_WORKER = 4
# Starting workers takes about a second, so shorter jobs stay in this process.
POOL_SECONDS = 2.5
POOL_FILES = 2500
TRIAL_FILES = 4
WORKER_THREADS = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Task(NamedTuple):
    """A source to describe, unless its content hash is the one that the index already has."""

    source: Source
    known_content: str = ""


Outcome = Description | BadImageError | None  # None: the content is the known one


@dataclass(frozen=True)
class Job:
    """How to describe. Calling it has no side effects, so a lost call can be repeated."""

    families: Sequence[str]
    galaxy: bool
    version: str = __version__

    def __call__(self, tasks: Sequence[Task]) -> list[Outcome]:
        if self.version != __version__:
            raise GalindexError(f"a worker runs galindex {__version__}, not {self.version}; install the same")
        return [self._describe(task) for task in tasks]

    def _describe(self, task: Task) -> Outcome:
        try:
            cutout = read(task.source, screen=self.galaxy)
            if task.known_content and content_hash(cutout) == task.known_content:
                return None
            return describe(cutout, self.families, galaxy=self.galaxy)
        except BadImageError as error:
            return BadImageError(str(task.source), error.reason)


class Pool(Protocol):
    size: int
    worker_died: tuple[type[BaseException], ...]

    def submit(self, job: Job, tasks: Sequence[Task]) -> "Future[list[Outcome]]": ...
    def close(self) -> None: ...


class LocalPool:
    """Worker processes. Unlike those of `multiprocessing`, loky's do not re-run the user's script."""

    def __init__(self, size: int) -> None:
        import loky

        self.size = size
        self.worker_died: tuple[type[BaseException], ...] = (loky.BrokenProcessPool,)
        # The timeout also ends workers whose parent was killed.
        self._start = lambda: loky.ProcessPoolExecutor(
            size, timeout=10, initializer=_prepare_worker, env=WORKER_THREADS
        )
        self._executor = self._start()

    def submit(self, job: Job, tasks: Sequence[Task]) -> "Future[list[Outcome]]":
        try:
            return self._executor.submit(job, tasks)
        except self.worker_died:
            self._executor = self._start()
            return self._executor.submit(job, tasks)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    cv2.setNumThreads(1)


def describe_all(
    job: Job, tasks: Iterable[Task], total: int, *, workers: int | None = None, scheduler: str | None = None
) -> Iterator[tuple[Task, Outcome]]:
    """Yield each task with its outcome, in order, with a bounded number in flight."""
    if workers is not None and workers < 1:
        raise GalindexError(f"workers is {workers}; it must be 1 or more")
    if not total:
        return
    remaining = iter(tasks)
    pool: Pool | None = None
    with progress("Describing", total) as advance:
        try:
            if scheduler:
                from galindex.describing.cluster import ClusterPool

                pool = ClusterPool(scheduler)
            elif total >= POOL_FILES and (pool := _local_pool(workers)):
                pool.submit(job, [])  # the workers start up during the trial
            # A trial here compiles the kernels once for all the workers, and tells what a file costs.
            seconds = float("inf")
            for task in itertools.islice(remaining, TRIAL_FILES):
                started = time.perf_counter()
                [outcome] = job([task])
                seconds = min(seconds, time.perf_counter() - started)
                yield task, outcome
            if pool is None and seconds * (total - TRIAL_FILES) > POOL_SECONDS:
                pool = _local_pool(workers)
            size = max(1, min(64, round(CHUNK_SECONDS / seconds)))
            chunks = iter(lambda: list(itertools.islice(remaining, size)), [])
            results = _in_pool(pool, job, chunks) if pool else ((chunk, job(chunk)) for chunk in chunks)
            with closing(results):
                for chunk, outcomes in results:
                    yield from zip(chunk, outcomes, strict=True)
                    advance(len(chunk))
        finally:
            if pool:
                pool.close()


def _local_pool(workers: int | None) -> LocalPool | None:
    import loky

    size = workers or loky.cpu_count()
    return LocalPool(min(size, 4 * (os.cpu_count() or 1))) if size > 1 else None


def _in_pool(pool: Pool, job: Job, chunks: Iterator[list[Task]]) -> Any:
    flying: deque[tuple[list[Task], Future[list[Outcome]]]] = deque()
    while True:
        for chunk in itertools.islice(chunks, max(0, pool.size * CHUNKS_PER_WORKER - len(flying))):
            flying.append((chunk, pool.submit(job, chunk)))
        if not flying:
            return
        chunk, future = flying.popleft()
        try:
            yield chunk, future.result()
        except pool.worker_died:
            yield chunk, [_alone(pool, job, task) for task in chunk]
            flying = deque((chunk, pool.submit(job, chunk)) for chunk, _ in flying)


def _alone(pool: Pool, job: Job, task: Task) -> Outcome:
    """Describe one file by itself, so that if it kills its worker, no other file is blamed."""
    for _attempt in range(2):
        try:
            return pool.submit(job, [task]).result()[0]
        except pool.worker_died:
            continue
    return BadImageError(str(task.source), "the worker reading it died twice; it may need too much memory")
