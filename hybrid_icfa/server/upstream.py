"""The model behind the proxy. Nothing else in the package goes beyond the `Model` protocol."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import openai

from hybrid_icfa.concurrency import on_io_loop
from hybrid_icfa.errors import ModelError
from hybrid_icfa.models import LocalModel, OpenAIModel, Reply, Request
from hybrid_icfa.server.bodies import Json
from hybrid_icfa.server.refusals import upstream_status
from hybrid_icfa.terminal import one_line

_log = logging.getLogger(__package__)
_fields: ContextVar[Json] = ContextVar("fields")


class _FieldsOfThisRequest(Mapping[str, Any]):
    """As a model's `extra_body`, it lets all clients share one model, with its connections and its queue."""

    def __getitem__(self, name: str) -> Any:
        return _fields.get()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_fields.get(()))

    def __len__(self) -> int:
        return len(_fields.get(()))


class Upstream:
    def __init__(self, model: OpenAIModel) -> None:
        self.model = model
        self.is_embedded = isinstance(model, LocalModel)
        vars(model)["_extra_body"] = _FieldsOfThisRequest()

    @property
    def limit_field(self) -> str:
        return self.model._dialect.limit_field

    def forget_refusals(self) -> None:
        """Or a complaint about one client's temperature, or that only quotes the word, would bind all."""
        self.model._dialect = replace(self.model._dialect, refused=frozenset())

    async def complete(self, request: Request, fields: Json) -> Reply:
        token = _fields.set(fields)
        try:
            with self._discreetly():
                return await self.model.complete(request)
        finally:
            _fields.reset(token)

    async def relay(self, body: Json, deliver: Callable[[Json], object]) -> None:
        """Post a chat request as it is. `deliver` gets the reply or each chunk, on another thread."""
        with self._discreetly():
            await on_io_loop(self._relay(body | {"model": self.model.name}, deliver))

    async def _relay(self, body: Json, deliver: Callable[[Json], object]) -> None:
        client, path = self.model._client(), "/chat/completions"
        with self.model._naming_failures():
            try:
                if not body.get("stream"):
                    deliver(_checked(await client.post(path, body=body, cast_to=object)))
                    return
                stream = openai.AsyncStream[object]
                chunks = await client.post(path, body=body, cast_to=object, stream=True, stream_cls=stream)
                async with chunks:
                    async for chunk in chunks:
                        deliver(_checked(chunk))
            except (openai.APIStatusError, openai.APIConnectionError, ModelError):
                raise
            except Exception as error:  # the SDK wraps no failure that comes after the headers
                raise ModelError(f"broke off its reply ({error or type(error).__name__})") from None

    @contextmanager
    def _discreetly(self) -> Iterator[None]:
        """Keeps from clients the upstream's address, and its words on a bad key, which quote parts of it."""
        try:
            yield
        except ModelError as error:
            message = str(error).replace(self.model._address, "The upstream")
            if (status := upstream_status(error)) in (401, 403):
                message = f"The upstream denied the proxy access; check its OPENAI_API_KEY ({status}: hidden)"
            _log.warning(one_line(message))
            error.args = (message,)
            raise


def _checked(reply: object) -> Json:
    if not isinstance(reply, dict) or "choices" not in reply:
        raise ModelError(f"sent something other than a chat completion: {reply!r}")
    return reply
