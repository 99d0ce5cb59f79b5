"""Answers a request by a search."""

import logging
from dataclasses import dataclass

from hybrid_icfa import answers, scorers
from hybrid_icfa.server.bodies import Json
from hybrid_icfa.server.chat_request import ChatRequest
from hybrid_icfa.server.isolation import Unusable, Workers
from hybrid_icfa.server.options import Options
from hybrid_icfa.server.planning import checks_of, plan, shape_of
from hybrid_icfa.server.settings import Settings
from hybrid_icfa.server.upstream import Upstream
from hybrid_icfa.server.writer import Writer
from hybrid_icfa.strategies import afocus
from hybrid_icfa.values import Message, Result, Usage

_log = logging.getLogger(__package__)


@dataclass(frozen=True)
class Outcome:
    """`report` is the reply's `icfa` object."""

    model: str
    text: str
    cut_off: bool
    usage: Usage
    report: Json


@dataclass(frozen=True)
class Searcher:
    upstream: Upstream
    settings: Settings
    workers: Workers

    async def answer(self, chat: ChatRequest, warnings: list[str]) -> Outcome:
        try:
            result, lowered = await self._search(chat, chat.icfa or Options())
        except Unusable as error:
            raise error.cause from None
        usage = result.usage
        _log.info(
            f"{result.stop_reason}: {usage.requests} requests, "
            f"{usage.completion_tokens} completion + {usage.prompt_tokens} prompt tokens"
        )
        # Of several with this text, the search takes a whole one.
        chosen = min((c for c in result.candidates if c.text == result.text), key=lambda c: c.cut_off)
        verdicts = chosen.verdicts.items()
        report = {
            "focused": True,
            **result.model_dump(mode="json", include={"passed", "answer", "stop_reason"}),
            "checks": {name: v.passed for name, v in verdicts if v and v.passed is not None},
            "candidates": len(result.candidates),
            "requests": usage.requests,
            "usage_estimated": usage.estimated,
            "warnings": [*warnings, *lowered, *result.warnings],
        }
        return Outcome(self.upstream.model.name, result.text, chosen.cut_off, usage, report)

    async def _search(self, chat: ChatRequest, options: Options) -> tuple[Result, list[str]]:
        shape = shape_of(chat.response_format)
        panel = [*await checks_of(options.checks, shape, self.workers), *self.settings.scorers]
        strategy, budget, warnings = plan(
            chat, options, self.settings, is_checked=bool(panel or options.answer)
        )
        if criteria := [*self.settings.criteria, *options.criteria]:
            panel.append(scorers.self_score(criteria))
        result = await afocus(
            # Most chat templates know no "developer", and OpenAI takes "system" for it.
            [Message(role=t.role.replace("developer", "system"), content=t.text) for t in chat.messages],
            model=Writer(chat, shape, self.upstream, self.workers),
            scorers=panel,
            strategy=strategy,
            budget=budget,
            answer=getattr(answers, options.answer) if options.answer else None,
            seed=None if chat.seed is None else chat.seed % 2**64,
        )
        return result, warnings
