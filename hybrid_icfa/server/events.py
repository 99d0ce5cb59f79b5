"""Server-sent events."""

import json
from collections.abc import AsyncIterable, Iterable

from fastapi.responses import Response, StreamingResponse

from hybrid_icfa.server.bodies import Json

DONE = "data: [DONE]\n\n"
_MEDIA_TYPE = "text/event-stream"
_HEADERS = {"cache-control": "no-cache"}


def event(data: Json, name: str | None = None) -> str:
    """The JSON is ASCII on one line, so no text of a model's can end an event or begin another."""
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def event_stream(events: Iterable[str] | AsyncIterable[str]) -> Response:
    if isinstance(events, Iterable):
        return Response("".join(events), media_type=_MEDIA_TYPE, headers=_HEADERS)
    return StreamingResponse(events, media_type=_MEDIA_TYPE, headers=_HEADERS)
