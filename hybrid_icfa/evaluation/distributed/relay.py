"""Lets workers use the run's cache, which only the driver can open."""

import asyncio
import uuid
from typing import Any, NoReturn

import ray

from hybrid_icfa.errors import describe
from hybrid_icfa.models import Reply
from hybrid_icfa.models.cache import Cache, StorageError, Stored

_Call = tuple[str, tuple[Any, ...]]  # a method of the cache, and its arguments


class Relay:
    """An actor that holds each worker's call until the driver answers it: nothing can call a driver."""

    def __init__(self) -> None:
        self._calls: asyncio.Queue[tuple[uuid.UUID, _Call]] = asyncio.Queue()
        self._waiting: dict[uuid.UUID, asyncio.Future[Any]] = {}

    async def call(self, call: _Call) -> Any:
        ticket = uuid.uuid4()
        answer = self._waiting[ticket] = asyncio.Future()
        self._calls.put_nowait((ticket, call))
        try:
            return await answer
        finally:
            del self._waiting[ticket]

    async def exchange(self, answers: dict[uuid.UUID, Any]) -> dict[uuid.UUID, _Call]:
        """Deliver `answers`, and wait for further calls."""
        for ticket in answers.keys() & self._waiting.keys():  # a restarted relay knows no earlier ticket
            if not self._waiting[ticket].done():
                self._waiting[ticket].set_result(answers[ticket])
        first = await self._calls.get()
        return dict([first, *(self._calls.get_nowait() for _ in range(self._calls.qsize()))])


def start_relay(callers: int) -> Any:
    """Both calls are safe to repeat, so the relay may go down with its node."""
    actor: Any = ray.remote(Relay)
    return actor.options(
        num_cpus=0, max_concurrency=2 * callers + 1, max_restarts=-1, max_task_retries=-1
    ).remote()


async def answer_calls(relay: Any, cache: Cache) -> NoReturn:
    answers: dict[uuid.UUID, Any] = {}
    while True:
        exchange = relay.exchange.remote(answers)
        try:
            calls = await exchange
        except asyncio.CancelledError:
            ray.cancel(exchange)  # or Ray would report it as failed once the relay has gone
            raise
        answers = {ticket: getattr(cache, method)(*given) for ticket, (method, given) in calls.items()}


class RelayedCache(Cache):
    """The driver's cache, as a worker sees it. A reply is on the driver's disk before a search gets it."""

    def __init__(self, relay: Any) -> None:
        self._relay = relay

    def get(self, request: bytes, sample: int) -> Stored | None:
        stored: Stored | None = self._call("get", request, sample)
        return stored

    def put(self, request: bytes, sample: int, reply: Reply) -> None:
        self._call("put", request, sample, reply)

    def _call(self, method: str, *given: object) -> Any:
        try:
            return ray.get(self._relay.call.remote((method, given)))
        except ray.exceptions.RayError as error:
            raise StorageError(f"a Ray worker cannot reach the run's cache: {describe(error)}") from None
