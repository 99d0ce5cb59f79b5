"""How a request is spelled for one endpoint, learned from what that endpoint refuses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from hybrid_icfa.models.protocol import Reply, Request

_TOP_LOGPROBS = 10
# The fields that a search can do without, and the words by which a refusal names each.
_OPTIONAL = {
    "response_format": ("response_format", "schema", "grammar", "structured output"),
    "logprobs": ("logprob",),
    "temperature": ("temperature",),
    "seed": ("seed",),
    "prefill": ("continue_final_message", "add_generation_prompt", "prefill", "assistant"),
}
_RARE = frozenset({"response_format", "logprobs", "prefill"})
_MOST_FRESH_STARTS = 3


@dataclass(frozen=True)
class Dialect:
    # The older name goes first: a server that dislikes it says so, while Ollama and older
    # llama.cpp builds ignore the newer one in silence, which would break the budget.
    limit_field: str = "max_tokens"
    refused: frozenset[str] = frozenset()
    suspected: frozenset[str] = frozenset()
    accepted: frozenset[str] = frozenset()
    appends: bool = False  # it has sent the sequel of a prefill
    fresh_starts: int = 0  # the times that it took a prefill for history, and began a new message

    @property
    def can_prefill(self) -> bool:
        return self.fresh_starts < _MOST_FRESH_STARTS and "prefill" not in self.refused | self.suspected

    def fields(self, request: Request) -> dict[str, Any]:
        fields: dict[str, Any] = {
            self.limit_field: request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
        }
        omitted = self.refused | self.suspected
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.logprobs and "logprobs" not in omitted:
            fields |= {"logprobs": True, "top_logprobs": _TOP_LOGPROBS}
        if request.prefill and self.can_prefill:
            fields["prefill"] = request.prefill
        return {name: value for name, value in fields.items() if name not in omitted}

    def after_success(self, sent: Mapping[str, Any], reply: Reply) -> "Dialect":
        appended = reply.continued == "appended"
        return replace(
            self,
            accepted=self.accepted.union(sent),
            appends=self.appends or appended,
            fresh_starts=0 if appended else self.fresh_starts + ("prefill" in sent and not reply.continued),
        )

    def after_refusal(self, sent: Mapping[str, Any], complaint: str) -> "Dialect | None":
        """The dialect that avoids this complaint, or `None` if no field of ours is to blame."""
        complaint = complaint.lower()
        wants_newer_name = "max_completion_tokens" in complaint or "unsupported_parameter" in complaint
        if "max_tokens" in sent and "max_tokens" in complaint and wants_newer_name:
            return replace(self, limit_field="max_completion_tokens")
        named = {name for name, words in _OPTIONAL.items() if any(word in complaint for word in words)}
        if blamed := named & sent.keys():
            return replace(self, refused=self.refused | blamed)
        # A complaint may name no field at all. Then suspect the rarer ones, unless they have worked.
        suspects = (_RARE - self.accepted).intersection(sent)
        return replace(self, suspected=self.suspected | suspects) if suspects else None

    def without_suspicions(self) -> "Dialect":
        """For when a request is refused even without the suspects, which clears them."""
        return replace(self, suspected=frozenset())


def sdk_arguments(
    request: Request, fields: Mapping[str, Any], extra_body: Mapping[str, Any]
) -> dict[str, Any]:
    """A prefill is a last message from the assistant, with the two flags that vLLM and SGLang need."""
    arguments = {**fields, "messages": list(request.messages), "extra_body": dict(extra_body)}
    if prefill := arguments.pop("prefill", None):
        arguments["messages"].append({"role": "assistant", "content": prefill})
        arguments["extra_body"] |= {"continue_final_message": True, "add_generation_prompt": False}
    return arguments
