"""Worker processes on this machine."""

import ctypes
import itertools
import os
import platform
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import Any, TypeVar

import loky
import psutil

from galindex.errors import GalindexError
from galindex.parallel.host import own_process
from galindex.progress import log

T = TypeVar("T")

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
POLL_SECONDS = 1.0
STOPPED_POLLS = 3  # after Ctrl-Z, workers may wake a moment later than their parent
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


class LocalPool:
    """Unlike those of `multiprocessing`, loky's workers do not re-run the user's script."""

    def __init__(self, size: int | None, most: int | None = None) -> None:
        self.size = min(size or loky.cpu_count(), most or 4 * (os.cpu_count() or 1))
        self._executor: Any = None

    def submit(self, work: Callable[[], Any]) -> Any:
        try:
            if self._executor:
                return self._executor.submit(work)
        except loky.BrokenProcessPool:
            self.close()
        # Ctrl-C cannot interrupt another thread halfway through starting a process.
        with ThreadPoolExecutor(1) as starter:
            return starter.submit(self._start, work).result()

    def result(self, ticket: Any, patience: float = float("inf")) -> Any:
        """None if a worker died. Workers that stop, or give nothing in `patience` seconds, are killed."""
        polls = stopped = 0  # counted, because a clock may run on while a laptop sleeps
        while not wait([ticket], POLL_SECONDS).done:
            with suppress(psutil.Error):
                workers = [psutil.Process(pid) for pid in list(self._executor._processes)]
                is_stopped = any(worker.status() == psutil.STATUS_STOPPED for worker in workers)
                polls, stopped = polls + 1, (stopped + 1) * is_stopped
                if stopped >= STOPPED_POLLS or polls * POLL_SECONDS > patience:
                    for worker in workers:
                        worker.kill()
        return None if isinstance(ticket.exception(), loky.BrokenProcessPool) else ticket.result()

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)

    def _start(self, work: Callable[[], Any]) -> Any:
        from multiprocessing import resource_tracker

        try:
            self._executor = loky.ProcessPoolExecutor(
                self.size, initializer=_prepare_worker, initargs=(os.getpid(),), env=ONE_THREAD
            )
            if os.name != "nt":  # workers inherit the mask, which covers them while they import
                resource_tracker.ensure_running()  # starting it later would lift the mask
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            return self._executor.submit(work)
        except OSError as error:
            raise GalindexError(f"cannot start worker processes ({error}); try `workers=1`") from error


def each_result(jobs: Iterable[Callable[[], T]], workers: int | None, most: int) -> Generator[T, None, None]:
    """In order, from processes with one thread each, which keep the cores busier than BLAS's threads do."""
    with closing(LocalPool(workers, most)) as pool:
        if pool.size == 1:
            yield from (job() for job in jobs)
            return
        tickets = map(pool.submit, jobs)
        flying = deque(itertools.islice(tickets, 2 * pool.size))
        while flying:
            if (result := pool.result(flying.popleft())) is None:
                raise GalindexError("a worker process died, perhaps for lack of memory; try `workers=1`")
            flying.extend(itertools.islice(tickets, 1))
            yield result


def _prepare_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    own_process()
    log.disabled = True  # the parent speaks for its workers
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # and handles Ctrl-C
    threading.Thread(target=leave_with_parent, daemon=True).start()
    if platform.libc_ver()[0] == "glibc":
        # It hands each image's memory back, and taking it again costs up to a third of the time.
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 128 << 20)
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
