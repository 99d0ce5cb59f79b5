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
from hybrid_icfa.models.addresses import printable_address, without_secrets
from hybrid_icfa.models.dialect import Dialect, request_body
from hybrid_icfa.models.failures import Refusal
from hybrid_icfa.models.losses import Losses
from hybrid_icfa.models.protocol import Reply, Request
from hybrid_icfa.models.replies import read_reply

if TYPE_CHECKING:  # the SDK takes half a second to import, so it waits until a model is made
    import openai

    from hybrid_icfa.models.connection import Connection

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
_MISSED = {
    "temperature": "The server refused the temperature, and used its own.",
    "prefill": "The server cannot continue a reply, so regrow was used no more.",
}


class OpenAIModel:
    """A model served by vLLM, llama.cpp, Ollama, OpenAI or any server that speaks their API.

    One object can be shared between searches, threads and event loops, and pickled for other processes.

    Args:
        name: The model's name on the server.
        base_url: The server's address, which usually ends in `/v1`. Defaults to `OPENAI_BASE_URL`,
            then to OpenAI.
        api_key: Defaults to `OPENAI_API_KEY`. Only OpenAI itself requires one.
        timeout: Seconds to wait for the whole of one reply.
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
        self._address = printable_address(self._base_url)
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
        self._losses = Losses()
        self._connections: dict[asyncio.AbstractEventLoop, Connection] = {}
        importlib.import_module("openai")  # now, and not inside a search's time budget

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connections": {}}

    def __repr__(self) -> str:
        return f"OpenAIModel({self.name!r}, base_url={self._address!r})"

    @property
    def can_prefill(self) -> bool:
        """True until the server shows that it cannot go on from the start of a reply."""
        return self._dialect.can_prefill

    async def complete(self, request: Request) -> Reply:
        return await on_io_loop(self._complete(request))

    async def _complete(self, request: Request) -> Reply:
        fields = self._dialect.fields(request)
        body = {"model": self.name, **request_body(request, fields, self._extra_body)}
        as_sent = replace(request, prefill=fields.get("prefill", ""))
        with self._naming_failures(), self._noting_a_loss():
            try:
                text = await self._connection().post("/chat/completions", body)
            except Refusal as refusal:
                self._learn_from(refusal, fields, request)
                raise
            reply = read_reply(text, as_sent, appends=self._dialect.appends)
        self._dialect = self._dialect.after_success(fields, reply)
        self._losses = self._losses.after(reply.usage.completion_tokens)
        lost = [
            warning for field, warning in _MISSED.items() if getattr(request, field) != fields.get(field, "")
        ]
        return replace(reply, warnings=[*reply.warnings, *lost]) if lost else reply

    @contextmanager
    def _noting_a_loss(self) -> Iterator[None]:
        try:
            yield
        except RetryableError as error:
            if error.maybe_spent:
                self._losses = self._losses.after(None)
            raise

    def _learn_from(self, refusal: Refusal, sent: Mapping[str, Any], request: Request) -> None:
        """Raise the error that gets a request reworded, if its wording is what was refused."""
        if refusal.is_about_the_limit(request.max_tokens):
            raise LimitTooHigh(f"has no room for the prompt and its reply ({refusal})", status=refusal.status)
        if refusal.is_about_a_field:
            self._dialect = self._dialect.after_refusal(sent, str(refusal.body))
        elif refusal.status == 500:
            self._dialect = self._dialect.after_crash(sent, str(refusal), request.seed)
        else:
            return
        if self._dialect.avoids(sent, request):
            raise DialectChanged(f"refused a field ({refusal})", status=refusal.status)

    async def _served_names(self) -> list[str]:
        with self._naming_failures():
            listing = await self._connection().get("/models")
            try:
                return [str(model["id"]) for model in json.loads(listing)["data"] or ()]
            except (ValueError, TypeError, KeyError, RecursionError):
                raise ModelError("did not list its models; most base URLs end in /v1") from None

    def _client(self) -> "openai.AsyncOpenAI":
        """For the proxy, which relays what a `Request` cannot spell."""
        return self._connection().sdk

    def _connection(self) -> "Connection":
        loop = asyncio.get_running_loop()  # always the I/O loop, but a forked child has a new one
        if loop not in self._connections:
            from hybrid_icfa.models.connection import Connection

            self._connections[loop] = Connection(self._base_url, self._query, self._api_key, self._timeout)
            weakref.finalize(self, _close, self._connections[loop], loop).atexit = False
        return self._connections[loop]

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        """Turn any failure into one line that names the server and the cause, and holds no key."""
        from hybrid_icfa.models.connection import sdk_failures

        try:
            with sdk_failures():
                yield
            return
        except Refusal as refusal:
            error = refusal.explained(self.name)
        except ModelError as cause:
            error = cause
        except UnicodeEncodeError as cause:
            raise InputError(f"a request holds text that is not valid Unicode ({cause.reason})") from None
        secrets = (self._api_key, urlsplit(self._base_url).password or "", *self._query.values())
        message = without_secrets(str(error), secrets)
        error.args = (f"{self._address} {textwrap.shorten(message[:2000], 400, placeholder=' ...')}",)
        raise error from None  # the cause can quote the key


def served_names(base_url: str) -> list[str]:
    """The names of the models that a server offers."""
    return run_sync(on_io_loop(OpenAIModel("(any)", base_url=base_url, timeout=30)._served_names()))


def _close(connection: "Connection", loop: asyncio.AbstractEventLoop) -> None:
    asyncio.run_coroutine_threadsafe(connection.close(), loop)
