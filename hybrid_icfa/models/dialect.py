"""How a request is spelled for one endpoint, learned from what that endpoint refuses."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

from hybrid_icfa.models.protocol import Reply, Request

_TOP_LOGPROBS = 20  # the most that OpenAI, vLLM and Ollama allow
_FEW_LOGPROBS = 5  # for a server that wants fewer, and does not say how many
_SMALL_NUMBER = re.compile(r"(?<![\w.-])[1-9]\d?(?![\w-]|\.\d)")  # and not part of a name such as gpt-5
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
_MOST_CRASHES = 3
_CRASHES_KEPT = 64
_MOST_TEMPERATURES = 8


@dataclass(frozen=True)
class Dialect:
    # The older name goes first: a server that dislikes it says so, while Ollama and older
    # llama.cpp builds ignore the newer one in silence, which would break the budget.
    limit_field: str = "max_tokens"
    top_logprobs: int = _TOP_LOGPROBS
    refused: frozenset[str] = frozenset()
    # By value, since one caller's 5 says nothing about another's 0.8.
    refused_temperatures: tuple[float, ...] = ()
    suspected: frozenset[str] = frozenset()
    accepted: frozenset[str] = frozenset()
    appends: bool = False  # it has sent the sequel of a prefill
    fresh_starts: int = 0  # the times that it took a prefill for history, and began a new message
    crashes: tuple[int, ...] = ()  # the seeds of the latest requests that got a 500

    @property
    def can_prefill(self) -> bool:
        return self.fresh_starts < _MOST_FRESH_STARTS and "prefill" not in self.refused | self.suspected

    def fields(self, request: Request) -> dict[str, Any]:
        fields: dict[str, Any] = {self.limit_field: request.max_tokens, "seed": request.seed}
        omitted = self.refused | self.suspected
        if request.temperature not in self.refused_temperatures:
            fields["temperature"] = request.temperature
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.logprobs and "logprobs" not in omitted:
            fields |= {"logprobs": True, "top_logprobs": self.top_logprobs}
        if request.prefill and self.can_prefill:
            fields["prefill"] = request.prefill
        return {name: value for name, value in fields.items() if name not in omitted}

    def avoids(self, sent: Mapping[str, Any], request: Request) -> bool:
        """Whether the request would now go without something that it was `sent` with."""
        fields = self.fields(request)
        return any(fields.get(name) != value for name, value in sent.items())

    def after_success(self, sent: Mapping[str, Any], reply: Reply) -> "Dialect":
        appended = reply.continued == "appended"
        return replace(
            self,
            accepted=self.accepted.union(sent),
            appends=self.appends or appended,
            fresh_starts=0 if appended else self.fresh_starts + ("prefill" in sent and not reply.continued),
        )

    def after_refusal(self, sent: Mapping[str, Any], complaint: str) -> "Dialect":
        """The dialect that avoids this complaint, if a field of ours can be to blame."""
        complaint = complaint.lower()
        wants_newer_name = "max_completion_tokens" in complaint or "unsupported_parameter" in complaint
        if "max_tokens" in sent and "max_tokens" in complaint and wants_newer_name:
            return replace(self, limit_field="max_completion_tokens")
        named = {name for name in sent if any(word in complaint for word in _OPTIONAL.get(name, ()))}
        if named == {"temperature"}:
            temperatures = dict.fromkeys((sent["temperature"], *self.refused_temperatures))
            return replace(self, refused_temperatures=tuple(temperatures)[:_MOST_TEMPERATURES])
        if named == {"logprobs"} and (fewer := _fewer_logprobs(sent["top_logprobs"], complaint)):
            return replace(self, top_logprobs=min(self.top_logprobs, fewer))
        if len(named) == 1 and named <= self.accepted:  # it has worked, so the word may be the prompt's
            return self._suspecting(named)
        if len(named) == 1:
            return replace(self, refused=self.refused | named)
        # A complaint may name no field at all, or quote the whole request.
        return self._suspecting(self._unproven(sent) or named)

    def after_crash(self, sent: Mapping[str, Any], complaint: str, seed: int) -> "Dialect":
        """Some servers answer 500 to a field that they lack, but any may do so by chance.

        So a field is suspected only if it has never worked, and it is named or one request keeps failing.
        """
        unproven = self._unproven(sent)
        counted = replace(self, crashes=(seed, *self.crashes)[:_CRASHES_KEPT])
        if named := {name for name in unproven if name in complaint}:
            return counted._suspecting(named)
        return counted._suspecting(unproven) if counted.crashes.count(seed) >= _MOST_CRASHES else counted

    def _unproven(self, sent: Mapping[str, Any]) -> Set[str]:
        return (_RARE - self.accepted).intersection(sent)

    def _suspecting(self, suspects: Set[str]) -> "Dialect":
        """A request that fails with no suspect in it clears them all."""
        return replace(self, suspected=self.suspected | suspects if suspects else frozenset())


def _fewer_logprobs(asked: int, complaint: str) -> int | None:
    """How many to ask for next, if their number may be what was refused. Most servers quote their cap."""
    quoted = [number for number in map(int, _SMALL_NUMBER.findall(complaint)) if number < asked]
    may_guess = set(re.findall(r"(?:top_)?logprobs", complaint)) == {"top_logprobs"} and asked > _FEW_LOGPROBS
    return max(quoted, default=_FEW_LOGPROBS if may_guess else None)


def request_body(request: Request, fields: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """A prefill is a last message from the assistant, with the two flags that vLLM and SGLang need."""
    body = {**fields, **extra, "messages": [dict(message) for message in request.messages]}
    if prefill := body.pop("prefill", None):
        body["messages"].append({"role": "assistant", "content": prefill})
        body |= {"continue_final_message": True, "add_generation_prompt": False}
    return body
