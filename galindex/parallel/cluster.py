"""The workers of a Dask cluster. They may serve others too, so nothing in them is tuned."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from galindex import __version__
from galindex.errors import GalindexError

POLL_SECONDS = 1.0
# How long to wait for the scheduler, and for a first or replacement worker.
PATIENCE_SETTING = "distributed.comm.timeouts.connect"


class ClusterPool:
    """The workers of a running scheduler, which may come and go."""

    def __init__(self, address: str) -> None:
        try:
            import dask
            import distributed
        except ImportError as error:
            raise GalindexError(
                "`scheduler=` needs Dask; in galindex's source folder, run `pip install '.[cluster]'`"
            ) from error

        self.size = 1
        self._address, self._entry = address, _entry_point()
        self._patience = dask.utils.parse_timedelta(dask.config.get(PATIENCE_SETTING))
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GalindexError(
                f"cannot reach a Dask scheduler at {address} ({error}); give the address that "
                "`dask scheduler` prints, such as tcp://127.0.0.1:8786"
            ) from error
        self._counted_at = float("-inf")
        self._empty_since: float | None = None

    def submit(self, work: Callable[[], Any]) -> Any:
        with self._connected():
            # As bytes, so that the scheduler, and a worker that lacks galindex, can load the call.
            return self._client.submit(self._entry, __version__, pickle.dumps(work), pure=False)

    def result(self, ticket: Any, patience: float) -> Any:
        from distributed import KilledWorker

        with self._connected():
            while True:
                self._count_threads()
                try:
                    version, answer = ticket.result(timeout=POLL_SECONDS)
                    break
                except KilledWorker:
                    return None
                except TimeoutError:
                    patience -= 0 if self._empty_since else POLL_SECONDS
                if patience < 0:
                    ticket.cancel()
                    return None
        if version != __version__:
            found = f"has galindex {version}" if version else f"cannot import galindex ({answer})"
            raise GalindexError(f"a worker of {self._address} {found}; install {__version__} on every worker")
        return pickle.loads(answer)

    def close(self) -> None:
        from distributed.utils import silence_logging_cmgr

        with silence_logging_cmgr(logging.CRITICAL):  # after losing its scheduler, Dask logs a traceback
            self._client.close()

    def _count_threads(self) -> None:
        now = time.monotonic()
        if now - self._counted_at < POLL_SECONDS:
            return
        threads = sum(self._client.nthreads().values())
        self.size, self._counted_at = max(1, threads), now
        self._empty_since = None if threads else self._empty_since or now
        if self._empty_since and now - self._empty_since > self._patience:
            raise GalindexError(
                f"the scheduler at {self._address} has had no workers for {self._patience:g} s; start some "
                f"with `dask worker {self._address}`, and run the same command to resume"
            )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except GalindexError:
            raise
        except Exception as error:  # Dask reports a lost scheduler in many ways, plain Exception among them
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise GalindexError(
                f"the cluster at {self._address} failed ({cause}); check its scheduler and workers, "
                "and run the same command to resume"
            ) from error


def _entry_point() -> Callable[[str, bytes], tuple[str | None, Any]]:
    """A nested function travels by value, so it runs on a worker with another galindex or none."""

    def galindex_task(expected: str, call: bytes) -> tuple[str | None, Any]:
        try:
            from galindex import __version__ as found

            if found != expected:
                return found, None
            work = pickle.loads(call)
        except ImportError as error:
            return None, str(error)
        return found, pickle.dumps(work())

    return galindex_task
