"""A model behind any OpenAI-compatible endpoint."""

import asyncio
import importlib
import json
import os
import re
import textwrap
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from hybrid_icfa.concurrency import on_io_loop, run_sync
from hybrid_icfa.errors import (
    DialectChanged,
    InputError,
    LimitTooHigh,
    ModelError,
    RetryableError,
    require_count,
    require_number,
)
from hybrid_icfa.models.dialect import Dialect, sdk_arguments
from hybrid_icfa.models.failures import failure, is_about_a_field, is_about_the_limit
from hybrid_icfa.models.protocol import Reply, Request
from hybrid_icfa.models.replies import read_reply

if TYPE_CHECKING:  # the SDK takes half a second to import, so it waits until a model is made
    import openai

_OPENAI_URL = "https://api.openai.com/v1"
_OUR_FIELDS = {
    "model",
    "messages",
    "n",
    "stream",
    "seed",
    "temperature",
    "max_tokens",
    "max_completion_tokens",
}


class OpenAIModel:
    """A model served by vLLM, llama.cpp, Ollama, OpenAI or any server that speaks their API.

    One object can be shared between searches, threads and event loops.

    Args:
        name: The model's name on the server.
        base_url: The server's address, which usually ends in `/v1`. Defaults to `OPENAI_BASE_URL`,
            then to OpenAI.
        api_key: Defaults to `OPENAI_API_KEY`. Only OpenAI itself requires one.
        timeout: Seconds to wait for one reply.
        max_retries: Further attempts after a failure that may pass.
        extra_body: More fields for every request, such as `top_p` or `reasoning_effort`.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 600.0,
        max_retries: int = 3,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        require_number("timeout", timeout, above_low=True)
        require_count("max_retries", max_retries, at_least=0)
        self.name = name
        self.max_retries = max_retries
        self._base_url = (base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL).strip()
        self._address = _printable_address(self._base_url)
        self._query = dict(parse_qsl(urlsplit(self._base_url).query))
        self._api_key = (api_key or os.environ.get("OPENAI_API_KEY", "")).strip()
        if not re.fullmatch(r"[ -~]*", self._api_key):
            raise InputError("the API key holds a character that cannot go in an HTTP header")
        if not self._api_key and self._base_url == _OPENAI_URL:
            raise InputError(f"no server for the model {name!r}: give a base URL, or set OPENAI_API_KEY")
        self._timeout = timeout
        self._extra_body = dict(extra_body or {})
        if clashes := _OUR_FIELDS & self._extra_body.keys():
            raise InputError(f"extra_body cannot set {min(clashes)}, which the search controls")
        self._dialect = Dialect()
        self._clients: dict[asyncio.AbstractEventLoop, openai.AsyncOpenAI] = {}
        importlib.import_module("openai.resources.chat")  # now, and not inside a search's time budget
        weakref.finalize(self, _close, self._clients).atexit = False

    def __repr__(self) -> str:
        return f"OpenAIModel({self.name!r}, base_url={self._address!r})"

    @property
    def can_prefill(self) -> bool:
        """True until the server shows that it cannot go on from the start of a reply."""
        return self._dialect.can_prefill

    async def complete(self, request: Request) -> Reply:
        return await on_io_loop(self._complete(request))

    async def _complete(self, request: Request) -> Reply:
        import openai

        fields = self._dialect.fields(request)
        with self._naming_failures():
            try:
                response = await self._client().chat.completions.with_raw_response.create(
                    model=self.name, **sdk_arguments(request, fields, self._extra_body)
                )
            except openai.APIStatusError as error:
                self._learn_from(error.status_code, error.response.text, fields, request)
                raise
            reply = read_reply(
                response.text,
                replace(request, prefill=fields.get("prefill", "")),
                appends=self._dialect.appends,
            )
        self._dialect = self._dialect.after_success(fields, reply)
        if "temperature" in fields:
            return reply
        return replace(
            reply, warnings=[*reply.warnings, "The server refused the temperature, and used its own."]
        )

    def _learn_from(self, status: int, complaint: str, sent: Mapping[str, Any], request: Request) -> None:
        """Raise the error that gets a request reworded, if its wording is what was refused."""
        if is_about_the_limit(status, complaint, request.max_tokens):
            raise LimitTooHigh(f"has no room for the prompt and its reply ({complaint})")
        if is_about_a_field(status, complaint):
            if dialect := self._dialect.after_refusal(sent, complaint):
                self._dialect = dialect
                raise DialectChanged(f"refused a field ({complaint})", retry_after=0)
            self._dialect = self._dialect.without_suspicions()

    async def _served_names(self) -> list[str]:
        with self._naming_failures():
            response = await self._client().models.with_raw_response.list()
            try:
                return [str(model["id"]) for model in json.loads(response.text)["data"] or ()]
            except (ValueError, TypeError, KeyError):
                raise ModelError("did not list its models; most base URLs end in /v1") from None

    def _client(self) -> "openai.AsyncOpenAI":
        import openai

        loop = asyncio.get_running_loop()  # always the I/O loop, but a forked child has a new one
        if loop not in self._clients:
            # A proxy named in the environment cannot reach this machine's own servers.
            is_here = urlsplit(self._base_url).hostname in ("127.0.0.1", "::1", "localhost")
            direct = openai.DefaultAsyncHttpxClient(trust_env=False) if is_here else None
            self._clients[loop] = openai.AsyncOpenAI(
                base_url=self._base_url.partition("?")[0],
                default_query=self._query,
                api_key=self._api_key or "none",
                timeout=openai.Timeout(self._timeout, connect=min(self._timeout, 5)),
                max_retries=0,
                http_client=direct,
            )
        return self._clients[loop]

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        """Turn any failure into one line that names the server and the cause, and holds no key."""
        import openai

        try:
            yield
            return
        except openai.APIStatusError as cause:
            error = failure(cause.status_code, cause.body, cause.response.headers, self.name)
        except openai.APIConnectionError as cause:
            error = _connection_failure(cause.__cause__ or cause)
        except ModelError as cause:
            error = cause
        except UnicodeEncodeError as cause:
            raise InputError(f"a request holds text that is not valid Unicode ({cause.reason})") from None
        message = reduce(_without_key, (self._api_key, *self._query.values()), str(error))
        error.args = (f"{self._address} {textwrap.shorten(message[:2000], 400, placeholder=' ...')}",)
        raise error from None  # the SDK's own error can quote the key


def served_names(base_url: str) -> list[str]:
    """The names of the models that a server offers."""
    return run_sync(on_io_loop(OpenAIModel("(any)", base_url=base_url, timeout=30)._served_names()))


def _connection_failure(cause: BaseException) -> RetryableError:
    kind = type(cause).__name__  # by name, since the SDK's major versions use different HTTP libraries
    if kind in ("ConnectError", "ConnectTimeout"):
        return RetryableError(f"cannot be reached; is the server running? ({str(cause) or kind})")
    trouble = "did not reply in time" if "Timeout" in kind else "dropped the connection"
    return RetryableError(f"{trouble} ({kind})", maybe_spent=True)


def _without_key(message: str, key: str) -> str:
    # A short placeholder such as "x" is hidden only as a whole word, or it would riddle the message.
    pattern = re.escape(key) if len(key) > 7 else rf"(?<!\w){re.escape(key)}(?!\w)"
    return re.sub(pattern, "***", message) if key else message


def _printable_address(base_url: str) -> str:
    """The URL without its password or query, either of which may be a secret."""
    try:
        url = urlsplit(base_url)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and base_url.isprintable():
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    except ValueError:
        pass
    raise InputError("the base URL must look like http://localhost:8000/v1")


def _close(clients: Mapping[asyncio.AbstractEventLoop, "openai.AsyncOpenAI"]) -> None:
    for loop, client in clients.items():
        asyncio.run_coroutine_threadsafe(client.close(), loop)
