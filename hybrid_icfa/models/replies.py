"""Reads a chat completion. The SDK validates nothing, and servers send all sorts with status 200."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, Field, ValidationError, WrapValidator

from hybrid_icfa.errors import RetryableError
from hybrid_icfa.models.prefill import continuation, is_new_message
from hybrid_icfa.models.protocol import Continuation, Reply, Request, Token, well_formed, without_thinking
from hybrid_icfa.values import Usage

_OUT_OF_ROOM = ("length", "model_length", "max_tokens")
_BYTES_PER_TOKEN = 3  # on the safe side for prose, so that a guess errs towards underspending
_MOST_CHARACTERS_PER_TOKEN = 12
_MOST_WORDS_PER_TOKEN = 1.25
_SHORTEST_CUT_PROMPT = 4000  # in characters
_LLAMA_CPP_BUILD = re.compile(r"b\d+-\w+")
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


class Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: _Note = None
    reasoning: _Note = None
    reasoning_content: _Note = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""

    @property
    def thinking(self) -> str:
        return self.reasoning or self.reasoning_content or ""


class _Choice(BaseModel):
    message: Message
    finish_reason: _Note = None
    logprobs: Any = None


class _Timings(BaseModel):
    cache_n: _Count = None
    prompt_n: _Count = None
    predicted_n: _Count = None


class Counts(BaseModel):
    prompt_tokens: _Count = None
    completion_tokens: _Count = None
    total_tokens: _Count = None

    @classmethod
    def of_chunk(cls, chunk: dict[str, Any]) -> Self:
        """The running count in a stream. llama.cpp's `prompt_n` leaves out what was cached."""
        with suppress(ValidationError):
            if chunk.get("usage"):
                return cls.model_validate(chunk["usage"])
            timings = _Timings.model_validate(chunk.get("timings") or {})
            prompt_tokens = (timings.cache_n or 0) + (timings.prompt_n or 0)
            return cls(prompt_tokens=prompt_tokens, completion_tokens=timings.predicted_n)
        return cls()

    @property
    def generated(self) -> int:
        """Some servers count thinking in the total alone."""
        beyond_prompt = (self.total_tokens or 0) - self.prompt_tokens if self.prompt_tokens else 0
        return max(self.completion_tokens or 0, beyond_prompt)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[Counts | None, _DETAIL] = None


class Answer(NamedTuple):
    text: str
    continued: Continuation
    thought: bool


class Reading(NamedTuple):
    """A reply, and what it shows of its server.

    Attributes:
        began_anew: It surely took the prefill for history. Of some replies, that cannot be told.
        thinks_unannounced: Its template opens the thinking, so that only the closing tag marks it.
    """

    reply: Reply
    began_anew: bool
    thinks_unannounced: bool
    is_llama_cpp: bool


def read_reply(body: str | dict[str, Any], request: Request, *, appends: bool = False) -> Reading:
    """`appends` says that this server has appended to a prefill before."""
    try:
        completion = _Completion.model_validate(sent := json.loads(body) if isinstance(body, str) else body)
    except (ValueError, RecursionError):
        trouble = f"sent something other than a chat completion: {body!r}"
        raise RetryableError(trouble, maybe_spent=True) from None
    choice = completion.choices[0]
    if choice.finish_reason in ("abort", "error"):
        raise RetryableError(f"gave up on a reply ({choice.finish_reason})", maybe_spent=True)

    content, thinking, is_llama_cpp = choice.message.text, choice.message.thinking, is_from_llama_cpp(sent)
    answer = answer_in(content, thinking, request.prefill, appends=appends, may_repeat=is_llama_cpp)
    text = "" if choice.finish_reason == "content_filter" else answer.text
    reported = completion.usage or Counts()
    at_limit = reported.generated >= request.max_tokens
    cut_off = choice.finish_reason in _OUT_OF_ROOM or (choice.finish_reason is None and at_limit)
    prompt = "".join(message["content"] for message in request.messages)
    guess = request.max_tokens if cut_off else min(guess_tokens(thinking + content), request.max_tokens)
    usage = _usage(reported, guess_tokens(prompt), guess)

    warnings = [] if text else [_why_empty(choice, thought=answer.thought)]
    if usage.completion_tokens > request.max_tokens:
        warnings.append("The server ignored the token limit, so a token budget may be overspent.")
    if reported.prompt_tokens and _is_longer_than(reported.prompt_tokens, f"{prompt} {request.prefill}"):
        warnings.append("The server counted very few prompt tokens: it probably cut the prompt to fit.")
    is_ignored = bool(request.prefill) and not answer.continued
    return Reading(
        Reply(text, usage, cut_off, _tokens(choice.logprobs), warnings, answer.continued),
        began_anew=is_ignored and (answer.thought or is_new_message(request.prefill, content)),
        thinks_unannounced=answer.thought and not thinking and "<think>" not in content,
        is_llama_cpp=is_llama_cpp,
    )


def answer_in(
    content: str, thinking: str, prefill: str, *, appends: bool, may_repeat: bool = False
) -> Answer:
    content = well_formed(content)
    thought = bool(thinking.strip()) or without_thinking(content) != content.strip()
    # A model that thinks first has begun a new message, whatever its answer opens with.
    continued = False if thought else continuation(prefill, content, appends=appends, may_repeat=may_repeat)
    content = prefill + content if continued == "appended" else content
    text = content.strip() if thinking else without_thinking(content)  # the server may have split them
    return Answer(text, continued, thought)


def is_from_llama_cpp(sent: dict[str, Any]) -> bool:
    return "timings" in sent or bool(_LLAMA_CPP_BUILD.fullmatch(str(sent.get("system_fingerprint"))))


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


def _usage(reported: Counts, prompt_guess: int, completion_guess: int) -> Usage:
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
