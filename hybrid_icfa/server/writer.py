"""The model as one search sees it: it writes on the client's terms, and judges on ours."""

import json
from dataclasses import replace

from hybrid_icfa.errors import DialectChanged, ModelError, restated
from hybrid_icfa.models import Reply, Request
from hybrid_icfa.models.replies import guess_tokens
from hybrid_icfa.scorers.checks.json_schema import parse_json
from hybrid_icfa.server.chat_request import ChatRequest, Handling, Sampling
from hybrid_icfa.server.isolation import Recipe, Workers
from hybrid_icfa.server.upstream import Upstream

_FORMAT_REFUSED = "The upstream refused response_format, so only the check held the replies to it."
_PLAIN_KEYWORDS = {"type", "properties", "required", "items", "enum", "const", "title", "description"}
_LONGEST_PLAIN_SCHEMA = 4000


class Writer:
    def __init__(self, chat: ChatRequest, shape: Recipe | None, upstream: Upstream, workers: Workers) -> None:
        self.name = upstream.model.name
        self.max_retries = upstream.model.max_retries
        self.latest: Reply | None = None  # says why, if a search ends with no candidate
        self._workers = workers
        self._shape = shape
        self._limit = chat.token_limit
        self._warnings: list[str] = []
        fields = chat.given(Handling) | chat.given(Sampling)
        self._judging = upstream.sending(chat.given(Handling))
        self._writing = self._unconstrained = upstream.sending(fields)
        if shape and (not upstream.is_embedded or _is_safe_to_compile(shape.source)):
            wanted = chat.response_format.model_dump(by_alias=True, exclude_none=True)
            self._writing = upstream.sending(fields | {"response_format": wanted})

    @property
    def can_prefill(self) -> bool:
        """A grammar would begin its JSON anew after the prefill."""
        return self._writing.model.can_prefill and self._shape is None

    async def complete(self, request: Request) -> Reply:
        # A judge's or `prompted_single`'s, which the client's `stop` or `max_tokens` would cut short.
        if request.schema:
            self.latest = await self._judging.complete(request)
            return self.latest
        if self._limit:
            room = self._limit - (guess_tokens(request.prefill) if request.prefill else 0)
            request = replace(request, max_tokens=max(1, min(request.max_tokens, room)))
        reply = self.latest = await self._write(request)
        if self._shape and not _is_bare(reply.text):  # now, so that every check sees what the client gets
            reply = replace(reply, text=await self._workers.bare_json(self._shape, reply.text))
        return replace(reply, warnings=[*reply.warnings, *self._warnings])

    async def _write(self, request: Request) -> Reply:
        upstream = self._writing
        try:
            return await upstream.complete(request)
        except ModelError as error:
            if upstream is self._unconstrained or error.status not in (400, 422, 501):
                raise
            self._writing, self._warnings = self._unconstrained, [_FORMAT_REFUSED]
            raise restated(error, DialectChanged, str(error)) from None


def _is_bare(text: str) -> bool:
    """A JSON string is not, since the check also finds JSON inside one."""
    try:
        return not isinstance(parse_json(text), str)
    except ValueError:
        return False


def _is_safe_to_compile(schema: str) -> bool:
    """The embedded model makes its grammar inside this process, where no time limit can stop it."""
    return len(schema) <= _LONGEST_PLAIN_SCHEMA and _is_plain(json.loads(schema))


def _is_plain(schema: object) -> bool:
    """Free of references, alternatives, patterns and repeat counts, any of which can blow up."""
    if not isinstance(schema, dict) or not isinstance(schema.get("type", ""), str):
        return False
    keywords = {k for k, value in schema.items() if (k, value) != ("additionalProperties", False)}
    parts = [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]
    return keywords <= _PLAIN_KEYWORDS and all(map(_is_plain, parts))
