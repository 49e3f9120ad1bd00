"""A lock that many threads may share, until one needs it alone."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class SharedLock:
    """A thread may share it again while it does. One that wants it alone gives up its shares meanwhile."""

    def __init__(self) -> None:
        self._changed, self._shares, self._waiting = threading.Condition(), Counter[int](), 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or thread in self._shares)
            self._shares[thread] += 1
        try:
            yield
        finally:
            with self._changed:
                self._shares[thread] -= 1
                if not self._shares[thread]:
                    del self._shares[thread]
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._changed:
            own, self._waiting = self._shares.pop(thread, 0), self._waiting + 1
            try:
                self._changed.wait_for(lambda: not self._shares)
                yield
            finally:
                self._waiting -= 1
                self._shares += Counter({thread: own})
                self._changed.notify_all()
