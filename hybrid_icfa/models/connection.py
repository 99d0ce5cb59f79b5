"""Sends JSON through the OpenAI SDK, within limits on time, size and concurrency."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai

from hybrid_icfa.errors import ModelError, RequestTimeout, RetryableError
from hybrid_icfa.models.addresses import keep_urls_out_of_logs, printable_address
from hybrid_icfa.models.failures import Refusal, wrapped_refusal
from hybrid_icfa.models.rate_limits import Throttle

_MOST_MEBIBYTES = 64  # twice what 16,384 tokens take with their logprobs
_CONNECT_SECONDS = 5


class Connection:
    """For the event loop on which it was made. Each call is one attempt, and gives the reply's body."""

    def __init__(self, base_url: str, query: Mapping[str, str], api_key: str, timeout: float) -> None:
        # A proxy named in the environment cannot reach this machine's own servers.
        is_here = urlsplit(base_url).hostname in ("127.0.0.1", "::1", "localhost")
        self.sdk = openai.AsyncOpenAI(
            base_url=base_url.partition("?")[0],
            default_query=query,
            api_key=api_key or "none",
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(
                trust_env=not is_here, event_hooks={"response": [_limit_size]}
            ),
        )
        if base_url != printable_address(base_url):
            keep_urls_out_of_logs(logging.getLogger(type(self.sdk.base_url).__module__.partition(".")[0]))
        self._timeout = timeout
        self._throttle = Throttle()

    async def get(self, path: str) -> str:
        async with self._in_time():
            return await self.sdk.get(path, cast_to=str)

    async def post(self, path: str, body: Mapping[str, Any]) -> str:
        async with self._admitted(), self._in_time():
            text = await self.sdk.post(path, body=body, cast_to=str)
            self._throttle.speed_up()
        if wrapped := wrapped_refusal(text):
            raise wrapped
        return text

    async def stream(self, path: str, body: Mapping[str, Any], take: Callable[[bytes], bool]) -> None:
        """Hand the body to `take` as it comes, until that gives true. Cancelling this hangs up.

        The connection is not drained for another request, since llama.cpp drops it unannounced.
        """
        kind = openai.AsyncStream[object]
        async with (
            self._admitted(),
            self._in_time(),
            await self.sdk.post(path, body=body, cast_to=object, stream=True, stream_cls=kind) as stream,
        ):
            self._throttle.speed_up()
            async with aclosing(_pieces(stream.response)) as pieces:
                async for piece in pieces:
                    if take(piece):
                        return

    async def close(self) -> None:
        await self.sdk.close()

    @asynccontextmanager
    async def _admitted(self) -> AsyncIterator[None]:
        self._throttle.forget_if_rested()
        async with self._throttle.admitting():
            try:
                yield
            except Refusal as refusal:
                if refusal.status == 429:
                    self._throttle.slow_down()
                raise

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        try:
            # The SDK's own timeout starts anew with each byte, so a dripping server would never meet it.
            async with asyncio.timeout(self._timeout):
                with sdk_failures():
                    yield
        except TimeoutError:
            raise RequestTimeout(f"did not reply in time ({self._timeout:g} s)", maybe_spent=True) from None


async def _pieces(response: Any) -> AsyncGenerator[bytes, None]:
    try:
        async for piece in response.aiter_bytes():
            yield piece
    except Exception as error:  # the SDK wraps no failure that comes after the headers
        raise _connection_failure(error) from None
    yield b"\n"  # for a last line that lacks one


@contextmanager
def sdk_failures() -> Iterator[None]:
    """Turn the SDK's errors into ours."""
    try:
        yield
    except openai.APIStatusError as error:
        raise Refusal(error.status_code, error.body, error.response.headers) from None
    except openai.APIConnectionError as error:
        raise _connection_failure(error.__cause__ or error) from None


def _connection_failure(cause: BaseException) -> ModelError:
    if isinstance(cause, ModelError):  # version 2 of the SDK wraps ours
        return cause
    kind = type(cause).__name__  # by name, since the SDK's major versions use different HTTP libraries
    if kind in ("ConnectError", "ConnectTimeout"):
        return RetryableError(f"cannot be reached; is the server running? ({str(cause) or kind})")
    if "Timeout" in kind:
        return RequestTimeout(f"did not reply in time ({kind})", maybe_spent=True)
    return RetryableError(f"dropped the connection ({kind})", maybe_spent=True)


async def _limit_size(response: Any) -> None:
    """The SDK reads every body whole, that of an error too. This counts the bytes once they are unzipped."""
    chunks = response.aiter_bytes

    async def counted(chunk_size: int | None = None) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in chunks(chunk_size):
            if (size := size + len(chunk)) > _MOST_MEBIBYTES * 2**20:
                raise RetryableError(f"sent a reply of over {_MOST_MEBIBYTES} MiB", maybe_spent=True)
            yield chunk

    response.aiter_bytes = counted
