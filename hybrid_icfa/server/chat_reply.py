"""A search's outcome as a chat completion, whole or in chunks."""

import secrets
import time
from collections.abc import Iterator

from hybrid_icfa.server.bodies import Json
from hybrid_icfa.server.events import DONE, event
from hybrid_icfa.server.searching import Outcome


def completion(outcome: Outcome) -> Json:
    message = {"role": "assistant", "content": outcome.text, "refusal": None}
    return {
        **_heading(outcome, "chat.completion"),
        "choices": [_choice(_finish_reason(outcome), message=message)],
        "usage": _usage(outcome),
        "icfa": outcome.report,
    }


def completion_events(outcome: Outcome, *, include_usage: bool) -> Iterator[str]:
    chunk = _heading(outcome, "chat.completion.chunk") | ({"usage": None} if include_usage else {})
    yield event(chunk | {"choices": [_choice(None, delta={"role": "assistant", "content": ""})]})
    yield event(chunk | {"choices": [_choice(None, delta={"content": outcome.text})]})
    yield event(chunk | {"choices": [_choice(_finish_reason(outcome), delta={})], "icfa": outcome.report})
    if include_usage:
        yield event(chunk | {"choices": [], "usage": _usage(outcome)})
    yield DONE


def _heading(outcome: Outcome, kind: str) -> Json:
    identifier = f"chatcmpl-{secrets.token_hex(12)}"
    return {"id": identifier, "object": kind, "created": int(time.time()), "model": outcome.model}


def _choice(finish_reason: str | None, **content: object) -> Json:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _finish_reason(outcome: Outcome) -> str:
    return "length" if outcome.cut_off else "stop"


def _usage(outcome: Outcome) -> Json:
    read, written = outcome.usage.prompt_tokens, outcome.usage.completion_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
