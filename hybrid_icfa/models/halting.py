"""Shows a reply to a request's `halt` as it is written, across event loops."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from hybrid_icfa.concurrency import Race
from hybrid_icfa.models.protocol import Halt


class Watch:
    """Made on the caller's loop, where `halt` runs. The reader is on another, and never waits for it."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._grown = asyncio.Event()
        self._text: Callable[[], str] = str
        self._hang_up: Callable[[], object] = lambda: None

    async def read(self, reading: Awaitable[None], text: Callable[[], str], done: Callable[[], bool]) -> bool:
        """Says whether the reading was cut short. Once the text is `done`, only its usage is left to come."""
        race, loop = Race(), asyncio.get_running_loop()
        self._text = text
        self._hang_up = lambda: loop.call_soon_threadsafe(lambda: None if done() else race.end())

        async def to_the_end() -> bool:
            await reading
            return True

        return not await race.run(to_the_end())

    def notify(self) -> None:
        with suppress(RuntimeError):  # the caller has gone, and its loop too
            self._loop.call_soon_threadsafe(self._grown.set)

    async def follow(self, halt: Halt) -> None:
        shown = ""
        try:
            while await self._grown.wait():
                self._grown.clear()
                if (text := self._text()) and text != shown and await halt(shown := text):
                    return
        finally:
            self._hang_up()


@asynccontextmanager
async def watching(halt: Halt) -> AsyncIterator[Watch]:
    """No call of `halt` outlives the block, and its error is the block's."""
    watch = Watch()
    following = asyncio.create_task(watch.follow(halt))
    try:
        yield watch
    finally:
        following.cancel()
        await asyncio.gather(following, return_exceptions=True)
    if not following.cancelled():
        following.result()


def on_this_loop(halt: Halt) -> Halt:
    """For a model that hands its request to another loop."""
    loop = asyncio.get_running_loop()

    async def here(text: str) -> bool:
        return await halt(text)

    async def from_there(text: str) -> bool:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(here(text), loop))

    return from_there
