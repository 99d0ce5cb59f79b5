"""Reads a chat completion. The SDK validates nothing, and servers send all sorts with status 200."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, WrapValidator

from hybrid_icfa.errors import RetryableError
from hybrid_icfa.models.prefill import continuation
from hybrid_icfa.models.protocol import Reply, Request, Token, well_formed, without_thinking
from hybrid_icfa.values import Usage

_OUT_OF_ROOM = ("length", "model_length", "max_tokens")
_BYTES_PER_TOKEN = 3  # on the safe side for prose, so that a guess errs towards underspending
_MOST_CHARACTERS_PER_TOKEN = 12
_MOST_WORDS_PER_TOKEN = 1.25
_SHORTEST_CUT_PROMPT = 4000  # in characters
# A cached reply keeps why it is empty only in these words, so they are part of the cache's format.
_REFUSED = "The model refused: "
_FILTERED = "The server's content filter withheld a reply."


def _or_none(value: object, validate: Callable[[object], object]) -> object:
    with suppress(ValidationError):
        return validate(value)
    return None


# A garbled detail must not cost an answer that has been paid for.
_DETAIL = WrapValidator(_or_none)
_Count = Annotated[int | None, Field(ge=0, lt=2**31), _DETAIL]
_Note = Annotated[str | None, _DETAIL]


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: _Note = None
    reasoning: _Note = None
    reasoning_content: _Note = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: _Note = None
    logprobs: Any = None


class _Usage(BaseModel):
    prompt_tokens: _Count = None
    completion_tokens: _Count = None
    total_tokens: _Count = None

    @property
    def generated(self) -> int:
        """Some servers count thinking in the total alone."""
        beyond_prompt = (self.total_tokens or 0) - self.prompt_tokens if self.prompt_tokens else 0
        return max(self.completion_tokens or 0, beyond_prompt)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[_Usage | None, _DETAIL] = None


def read_reply(body: str, request: Request, *, appends: bool = False) -> Reply:
    """`appends` says that this server has appended to a prefill before."""
    try:
        completion = _Completion.model_validate(json.loads(body))
    except (ValueError, RecursionError):
        trouble = f"sent something other than a chat completion: {body!r}"
        raise RetryableError(trouble, maybe_spent=True) from None
    choice = completion.choices[0]
    if choice.finish_reason in ("abort", "error"):
        raise RetryableError(f"gave up on a reply ({choice.finish_reason})", maybe_spent=True)

    content = choice.message.content or ""
    if isinstance(content, list):
        content = "".join(part.text for part in content if part.type == "text")
    content = well_formed(content)
    thinking = choice.message.reasoning or choice.message.reasoning_content or ""
    thought = bool(thinking.strip()) or without_thinking(content) != content.strip()
    # A model that thinks first has begun a new message, whatever its answer opens with.
    continued = False if thought else continuation(request.prefill, content, appends=appends)
    content = request.prefill + content if continued == "appended" else content
    answer = content.strip() if thinking else without_thinking(content)  # the server may have split them
    text = "" if choice.finish_reason == "content_filter" else answer
    reported = completion.usage or _Usage()
    at_limit = reported.generated >= request.max_tokens
    cut_off = choice.finish_reason in _OUT_OF_ROOM or (choice.finish_reason is None and at_limit)
    prompt = "".join(message["content"] for message in request.messages)
    guess = request.max_tokens if cut_off else min(guess_tokens(thinking + content), request.max_tokens)
    usage = _usage(reported, guess_tokens(prompt), guess)

    warnings = [] if text else [_why_empty(choice, thought=thought)]
    if usage.completion_tokens > request.max_tokens:
        warnings.append("The server ignored the token limit, so a token budget may be overspent.")
    if reported.prompt_tokens and _is_longer_than(reported.prompt_tokens, f"{prompt} {request.prefill}"):
        warnings.append("The server counted very few prompt tokens: it probably cut the prompt to fit.")
    return Reply(text, usage, cut_off, _tokens(choice.logprobs), warnings, continued)


def refusal_in(reply: Reply) -> str | None:
    """The model's own words, if it refused to answer."""
    return next((w.removeprefix(_REFUSED) for w in reply.warnings if w.startswith(_REFUSED)), None)


def is_filtered(reply: Reply) -> bool:
    return _FILTERED in reply.warnings


def guess_tokens(text: str) -> int:
    return 1 + len(well_formed(text).encode()) // _BYTES_PER_TOKEN


def _is_longer_than(tokens: int, text: str) -> bool:
    """By any tokenizer."""
    words = text.split()
    characters = len(" ".join(words))
    fewest = max(characters / _MOST_CHARACTERS_PER_TOKEN, len(words) / _MOST_WORDS_PER_TOKEN)
    return characters > _SHORTEST_CUT_PROMPT and fewest > tokens


def _usage(reported: _Usage, prompt_guess: int, completion_guess: int) -> Usage:
    return Usage(
        prompt_tokens=reported.prompt_tokens or prompt_guess,
        completion_tokens=reported.generated or completion_guess,
        estimated=not (reported.prompt_tokens and reported.generated),
    )


def _why_empty(choice: _Choice, *, thought: bool) -> str:
    if choice.message.refusal:
        return f"{_REFUSED}{well_formed(choice.message.refusal):.300}"
    if choice.finish_reason == "content_filter":
        return _FILTERED
    if choice.finish_reason in ("tool_calls", "function_call"):
        return "The model called a tool in place of an answer."
    if choice.finish_reason == "length":
        return "A reply reached the token limit before its answer began."
    return "A reply held thinking but no answer." if thought else "The model sent an empty reply."


def _tokens(logprobs: Any) -> list[Token]:
    """Read by hand, since validating twenty alternatives a token takes longer than the request does."""
    try:
        return [
            Token(well_formed(position["token"]), _chances(position.get("top_logprobs") or ()))
            for position in logprobs["content"]
        ]
    except (TypeError, KeyError, AttributeError, OverflowError):  # absent or garbled
        return []


def _chances(alternatives: Any) -> list[tuple[str, float]]:
    return [
        (well_formed(alternative["token"]), math.exp(logprob) if logprob < 0 else 1.0)
        for alternative in alternatives
        if (logprob := alternative.get("logprob")) is not None and not math.isnan(logprob)
    ]
