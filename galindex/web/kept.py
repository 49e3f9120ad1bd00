"""What the server keeps in memory for a while, so that a later request can name it."""

import threading
from collections.abc import Callable, Collection
from typing import Generic, TypeVar

from fastapi import HTTPException

T = TypeVar("T")


class Kept(Generic[T]):
    """The oldest go first. `advice` says what has gone and what to do."""

    def __init__(self, advice: str, is_full: Callable[[Collection[T]], bool]) -> None:
        self._advice, self._is_full, self._kept, self._lock = (
            advice,
            is_full,
            dict[str, T](),
            threading.Lock(),
        )

    def put(self, key: str, value: T) -> str:
        with self._lock:
            self._kept.pop(key, None)
            self._kept[key] = value
            while len(self._kept) > 1 and self._is_full(self._kept.values()):
                del self._kept[next(iter(self._kept))]
        return key

    def get(self, key: str) -> T:
        if (value := self._kept.get(key)) is None:
            raise HTTPException(404, f"the server no longer holds {self._advice}")
        return value
