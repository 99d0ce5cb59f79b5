"""A text-only request to the Responses API, and the chat request that it amounts to."""

from typing import Literal

from pydantic import ConfigDict, Field

from hybrid_icfa.server.api_errors import ApiError, unsupported
from hybrid_icfa.server.bodies import Echoed, Fields, Json, validated
from hybrid_icfa.server.chat_request import ChatRequest, Labels, Schema, Share, Temperature, TokenLimit
from hybrid_icfa.server.options import Options

_KEEPS_NOTHING = "The proxy stores nothing; send the whole conversation as input, and wait for the reply."
_TEXT_ONLY = "Here /v1/responses takes text only; /v1/chat/completions passes {} through."
_UNSUPPORTED = {
    **dict.fromkeys(("previous_response_id", "conversation", "prompt", "background"), _KEEPS_NOTHING),
    "tools": _TEXT_ONLY.format("tools"),
    "top_logprobs": _TEXT_ONLY.format("logprobs"),
}


class _Part(Fields):
    model_config = ConfigDict(extra="ignore")  # earlier output comes back with its annotations

    type: str
    text: str = ""
    refusal: str = ""


class _Message(Echoed):
    type: Literal["message"] = "message"
    id: str | None = None
    status: str | None = None
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Part]

    def as_turn(self) -> Json:
        if isinstance(self.content, str):
            return {"role": self.role, "content": self.content}
        for part in self.content:
            _require_text(part.type, ("input_text", "output_text", "text", "refusal"))
        return {"role": self.role, "content": "\n".join(part.refusal or part.text for part in self.content)}


class _Format(Fields):
    type: Literal["text", "json_object", "json_schema"]
    name: str | None = None
    description: str | None = None
    strict: bool | None = None
    definition: Schema | None = Field(default=None, alias="schema")

    def for_chat(self) -> Json:
        if self.type == "json_schema" and self.definition is None:
            param = "text.format.schema"
            raise ApiError(f"{param} is missing.", "missing_required_parameter", param=param)
        named = self.model_dump(by_alias=True, exclude={"type"})
        return {"type": self.type, "json_schema": named if self.type == "json_schema" else None}


class _Text(Fields):
    format: _Format = _Format(type="text")
    verbosity: str | None = None


class _Reasoning(Fields):
    effort: str | None = None
    summary: str | None = None


class ResponsesRequest(Labels):
    model: str = ""
    input: str | list[_Message] = Field(min_length=1)
    instructions: str | None = None
    icfa: Options | None = None
    max_output_tokens: TokenLimit | None = None
    temperature: Temperature | None = None
    top_p: Share | None = None
    seed: int | None = None
    text: _Text = _Text()
    reasoning: _Reasoning = _Reasoning()
    stream: bool = False
    stream_options: Json | None = None
    metadata: dict[str, str] = Field(default={})
    store: bool = False
    include: list[str] = Field(default=[])
    truncation: Literal["auto", "disabled"] = "disabled"
    tool_choice: Literal["auto", "none"] = "auto"
    parallel_tool_calls: bool = True

    def as_chat(self) -> ChatRequest:
        items = [_Message(role="user", content=self.input)] if isinstance(self.input, str) else self.input
        if self.instructions:
            items = [_Message(role="system", content=self.instructions), *items]
        turns = [item.as_turn() for item in items]
        if turns[-1]["role"] != "user":
            raise unsupported("input", "The input must end with a message from the user.")
        translated = {
            "messages": turns,
            "icfa": self.icfa,
            "max_tokens": self.max_output_tokens,
            "response_format": self.text.format.for_chat(),
            "verbosity": self.text.verbosity,
            "reasoning_effort": self.reasoning.effort,
        }
        alike = self.model_dump(include={"temperature", "top_p", "seed", *Labels.model_fields})
        return validated(ChatRequest, alike | translated)

    def warnings(self) -> list[str]:
        """For the wishes that go unmet, though the answer is sound without them."""
        wishes = {
            "store": self.store,
            "include": self.include,
            "truncation": self.truncation == "auto",
            "reasoning.summary": self.reasoning.summary,
        }
        return [f"The proxy does not act on {name}." for name, wished in wishes.items() if wished]


def read_responses_request(body: Json) -> ResponsesRequest:
    for param, reason in _UNSUPPORTED.items():
        if body.get(param):
            raise unsupported(param, reason)
    for item in body["input"] if isinstance(body.get("input"), list) else ():
        if isinstance(item, dict):
            _require_text(item.get("type") or "message", ("message",))
    return validated(ResponsesRequest, {k: v for k, v in body.items() if k not in _UNSUPPORTED})


def _require_text(kind: object, known: tuple[str, ...]) -> None:
    if kind not in known:
        raise unsupported("input", _TEXT_ONLY.format(f"the like of {kind!r:.50}"))
