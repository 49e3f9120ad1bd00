"""Slow answers take turns, so that they cannot stall a plain search."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

T = TypeVar("T")


class Turns:
    def __init__(self) -> None:
        self._limiter = CapacityLimiter(1)

    async def take(self, work: Callable[[], T]) -> T:
        """It holds no thread while it waits."""
        return await to_thread.run_sync(work, limiter=self._limiter)
