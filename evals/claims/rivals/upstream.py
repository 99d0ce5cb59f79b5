"""The server behind a run's model, for requests that the `Model` protocol cannot spell."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from hybrid_icfa.errors import InputError, ModelError
from hybrid_icfa.models import Model, OpenAIModel
from hybrid_icfa.models.remote import endpoint_of
from hybrid_icfa.values import Usage

Json = dict[str, Any]
Upstream = Callable[[Json], Awaitable[Json]]


class Refused(ModelError):
    def __init__(self, status: int, complaint: str) -> None:
        super().__init__(f"the server failed with status {status}: {complaint:.300}")
        self.status = status


@asynccontextmanager
async def connected(model: Model) -> AsyncIterator[Upstream]:
    """Posts chat completions, past the harness's meter and cache. It fills in the model's name and key."""
    import aiohttp

    server = _unwrapped(model)
    endpoint = endpoint_of(server)
    url = endpoint.base_url.partition("?")[0].rstrip("/") + "/chat/completions"
    headers = {"Authorization": f"Bearer {endpoint.api_key or 'none'}"}

    async def post(body: Json) -> Json:
        body = server._extra_body | body | {"model": server.name}
        try:
            async with session.post(url, params=endpoint.query, json=body) as response:
                text = await response.text()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Refused(502, f"no reply ({type(error).__name__})") from None
        if not response.ok:
            raise Refused(response.status, text)
        completion: Json = json.loads(text)
        return completion

    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(600)) as session:
        yield post


def usage_of(completion: Json) -> Usage:
    if not (usage := completion.get("usage")):
        raise Refused(502, "its reply does not say how many tokens it used")
    return Usage(
        prompt_tokens=usage["prompt_tokens"], completion_tokens=usage["completion_tokens"], requests=1
    )


def _unwrapped(model: object) -> OpenAIModel:
    while hasattr(model, "_model"):
        model = model._model
    if not isinstance(model, OpenAIModel):
        raise InputError("this strategy needs a server: the embedded model, or one behind a base URL")
    return model
