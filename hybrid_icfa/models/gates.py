"""Holds requests back while their server has no room for them. A gate belongs to one event loop."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_PATIENCE = 8  # the fewest replies after which one more request at a time is tried
_MEMORY_SECONDS = 30


class Gate:
    """Admits requests in the order of their arrival, while their shares fit in `capacity`."""

    def __init__(self, capacity: float) -> None:
        self.capacity = capacity
        self._taken = 0
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def admitting(self, share: int = 1) -> AsyncIterator[None]:
        """A share beyond the whole capacity goes in alone."""
        async with self._turn:
            while self._taken and self._taken + share > self.capacity:
                self._freed.clear()
                await self._freed.wait()
        self._taken += share
        try:
            yield
        finally:
            self._taken -= share
            self._freed.set()


class Throttle(Gate):
    """Has no limit until the server answers 429, and then finds how many requests it takes at once."""

    def __init__(self) -> None:
        super().__init__(math.inf)
        self._limited_at = -math.inf

    def slow_down(self) -> None:
        """Called by the refused request. The others in flight are what the server has taken."""
        self.capacity = max(1, min(self.capacity, self._taken - 1))
        self._limited_at = time.monotonic()

    def speed_up(self) -> None:
        self.capacity += 1 / max(self.capacity, _PATIENCE)

    def forget_if_rested(self) -> None:
        is_idle = not (self._taken or self._turn.locked())
        if is_idle and time.monotonic() - self._limited_at > _MEMORY_SECONDS:
            self.capacity = math.inf
