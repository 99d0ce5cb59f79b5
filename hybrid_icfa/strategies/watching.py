"""Hands a search's progress to the user's callback, without holding the search up."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import partial

from hybrid_icfa.concurrency import on_calling_thread, together
from hybrid_icfa.errors import InputError
from hybrid_icfa.strategies.search import Progress
from hybrid_icfa.values import Result

Watcher = Callable[[Progress], object]


async def watched(
    search: Callable[[Callable[[Progress], None] | None], Awaitable[Result]],
    watch: Watcher | None,
    *,
    caller_waits: bool,
) -> Result:
    """Every update arrives, in order, before the result. If `watch` raises, the search is cancelled.

    Args:
        search: Runs the search, given where to report.
        caller_waits: Whether the caller's thread is waiting in `run_sync`, and is not this loop's.
    """
    if watch is None:
        return await search(None)
    if not callable(watch):
        raise InputError(f"watch must be a function of the progress, not {watch!r:.80}")
    updates: asyncio.Queue[Progress | None] = asyncio.Queue()

    async def work() -> Result:
        result = await search(updates.put_nowait)
        updates.put_nowait(None)
        return result

    async def deliver() -> None:
        while progress := await updates.get():
            call = partial(watch, progress)
            returned = await on_calling_thread(call) if caller_waits else call()
            if inspect.isawaitable(returned):
                await returned

    working = asyncio.ensure_future(work())
    await together([working, deliver()])
    return working.result()
