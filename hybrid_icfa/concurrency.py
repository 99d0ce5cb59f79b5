"""Bridges between sync code, threads and event loops."""

import asyncio
import contextvars
import functools
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_io_lock = threading.Lock()


def _in_daemon(function: Callable[[], T]) -> Future[T]:
    """Unlike an executor's threads, a daemon that hangs holds up neither a deadline nor the exit."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return future


async def in_thread(function: Callable[[], T]) -> T:
    def guarded() -> T:
        try:
            return function()
        except StopIteration as error:  # an asyncio future cannot carry this one, and would never finish
            raise RuntimeError("raised StopIteration") from error

    return await asyncio.wrap_future(_in_daemon(guarded))


def run_sync(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run to completion on a loop of its own, so that the caller may be inside one, as in a notebook."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    outcome = _in_daemon(run)
    try:
        return outcome.result()
    except KeyboardInterrupt:
        with suppress(RuntimeError):  # the loop has just closed
            loop.call_soon_threadsafe(task.cancel)
        outcome.exception()
        raise


@functools.cache
def _start_io_loop(pid: int) -> asyncio.AbstractEventLoop:
    """One for each process id, since a forked child inherits the loop but not its thread."""
    loop = asyncio.new_event_loop()
    _in_daemon(loop.run_forever)
    return loop


async def on_io_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run on the one loop that owns all connections, which lets any thread or loop share a client."""
    with _io_lock:
        loop = _start_io_loop(os.getpid())
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """`asyncio.gather`, except that no job outlives a failure or a cancellation."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
