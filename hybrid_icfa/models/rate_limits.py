"""Holds requests back while their server has no room for them. A gate belongs to one event loop."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_PATIENCE = 8  # the fewest replies after which one more request at a time is tried
_MEMORY_SECONDS = 30
_STANDSTILL_SECONDS = 30.0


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
                await self._wait_for_room()
        self._taken += share
        try:
            yield
        finally:
            self._taken -= share
            self._freed.set()

    async def _wait_for_room(self) -> None:
        self._freed.clear()
        await self._freed.wait()


class Throttle(Gate):
    """Has no limit until the server answers 429, and then finds how many requests it takes at once."""

    def __init__(self) -> None:
        super().__init__(math.inf)
        self._limited_at = -math.inf
        self._longest_standstill = _STANDSTILL_SECONDS

    def slow_down(self) -> None:
        """Called by the refused request. The others in flight are what the server has taken."""
        self.capacity = max(1, min(self.capacity, self._taken - 1))
        self._limited_at = time.monotonic()

    def speed_up(self) -> None:
        self.capacity += 1 / max(self.capacity, _PATIENCE)
        self._longest_standstill = _STANDSTILL_SECONDS

    def forget_if_rested(self) -> None:
        is_idle = not (self._taken or self._turn.locked())
        if is_idle and time.monotonic() - self._limited_at > _MEMORY_SECONDS:
            self.capacity = math.inf

    async def _wait_for_room(self) -> None:
        """Stalled requests must not hold up all others until they time out, so one more is tried.

        The server may only be slow, and each refusal uses up a retry, so the tries grow rarer.
        """
        try:
            async with asyncio.timeout(self._longest_standstill):
                await super()._wait_for_room()
        except TimeoutError:
            self.capacity = max(self.capacity, self._taken + 1)
            self._longest_standstill *= 2
