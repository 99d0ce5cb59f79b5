"""The state of one search, and its one way of asking a model."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from hybrid_icfa.errors import LimitTooHigh, ModelError
from hybrid_icfa.models import BudgetSpent, Meter, Model, Reply, Request
from hybrid_icfa.prompting.task import Task
from hybrid_icfa.prompting.templates import Templates
from hybrid_icfa.scorers.panel import Panel, Scorer
from hybrid_icfa.strategies.choosing import weigh
from hybrid_icfa.strategies.limits import Kind, ReplyLimits
from hybrid_icfa.strategies.pool import Pool
from hybrid_icfa.strategies.regrow import Regrowth
from hybrid_icfa.strategies.settings import (
    Strategy,
    calibration_of,
    is_independent,
    is_voting,
    sees_checks,
    writing_temperature,
)
from hybrid_icfa.values import AnswerReader, Budget, Candidate, Message, Round, Usage

Step = Literal["generate", "criteria", "evaluate", "refine", "single"]

_MOST_WARNINGS = 20


@dataclass(frozen=True)
class Progress:
    """A search as it stood at one moment.

    Attributes:
        step: The step of the protocol that is under way.
        usage: What has been spent so far.
        criteria: What the judge goes by, once that is known.
        rounds: The finished rounds.
        candidates: Those of the finished rounds, with the scores and weights that the last one gave them.
    """

    step: Step
    usage: Usage
    criteria: Sequence[str]
    rounds: Sequence[Round]
    candidates: Sequence[Candidate]


class Search:
    def __init__(
        self,
        task: Task,
        scorers: Iterable[Scorer],
        strategy: Strategy,
        budget: Budget,
        answer: AnswerReader | None,
        seed: int | None,
    ) -> None:
        self.task = task
        self.model: Model | None = None
        self.strategy = strategy
        self.budget = budget
        self.warnings: list[str] = []
        self.panel = Panel(
            scorers, self.warn, seconds=strategy.scorer_seconds, interruptible=budget.seconds is not None
        )
        self.pool = Pool(answer)
        if calibration := calibration_of(strategy):
            self.pool.weights |= calibration.weights
        self.templates = Templates(strategy.templates)
        self.limits = ReplyLimits(strategy.max_tokens)
        self.meter = Meter(budget)
        self.rng = np.random.default_rng(seed)
        self.rounds: list[Round] = []
        self.weighted: list[Candidate] = []
        self.stated_criteria: list[str] | None = None
        self.regrowth = Regrowth()
        self.judge_breaks_ties = False  # and does nothing else
        self.needs_fresh_round = False  # as a safeguard's fallback
        self.refreshed_at = 0  # the size of the pool when that last happened
        self.attempts = 0  # a request that gave no candidate still counts against the budget
        self.failure: ModelError | None = None
        self._watch: Callable[[Progress], None] | None = None
        self._step: Step = "generate"

    def start(self, model: Model, watch: Callable[[Progress], None] | None) -> None:
        """The clock starts here, so that loading a model does not count against the budget."""
        self.model, self._watch, self.meter = model, watch, Meter(self.budget)

    @property
    def criteria(self) -> list[str]:
        return list(dict.fromkeys(self.panel.criteria + (self.stated_criteria or [])))

    @property
    def candidates_left(self) -> float:
        return (self.budget.candidates or math.inf) - self.attempts

    @property
    def is_vote(self) -> bool:
        return self.pool.read_answer is not None and is_voting(self.strategy)

    @property
    def can_regrow(self) -> bool:
        strategy = self.strategy
        wants_to = strategy.name == "hybrid" and "regrow" in strategy.moves and not is_independent(strategy)
        return wants_to and bool(self.panel.functions) and getattr(self.model, "can_prefill", False)

    @property
    def _may_swerve(self) -> bool:
        return self.can_regrow and self.strategy.swerve is not None and self.candidates_left > 0

    @property
    def reasons_first(self) -> bool:
        return self.strategy.name in ("cot", "self_consistency")

    def steering(self) -> list[Candidate]:
        """The candidates as the strategy may see them, which for some is with no programmatic scorer."""
        return self.pool.scored(None if sees_checks(self.strategy) else self.panel.judges)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings and len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(warning)

    def begin(self, step: Step) -> None:
        self._step = step
        self._report()

    def close_round(self) -> None:
        if len(self.weighted) == len(self.pool):  # no new candidates, so the last round is weighed anew
            self.rounds.pop()
        candidates = self.steering()
        closed = weigh(candidates, self.strategy, self.meter.usage)
        self.rounds.append(closed)
        self.weighted = with_weights(candidates, closed.weights)
        self._report()

    async def ask(
        self,
        kind: Kind,
        messages: Sequence[Message],
        max_tokens: int,
        *,
        model: Model | None = None,
        schema: Mapping[str, Any] | None = None,
        prefill: str = "",
    ) -> Reply | None:
        """The reply, or `None` if the budget or the model failed it: one loss does not end a search."""
        model = model or self.model
        assert model is not None, "rerank checks that each judge brings a model"
        temperature = writing_temperature(self.strategy) if kind == "writing" else 0
        seed = int(self.rng.integers(2**31))
        logprobs = kind == "judging" or (kind == "writing" and self._may_swerve)
        request = Request(messages, max_tokens, temperature, seed, schema, logprobs, prefill)
        try:
            reply = await self._complete(kind, model, request)
        except BudgetSpent:
            return None
        except ModelError as error:
            self.failure = error
            self.warn(f"A request failed: {error}")
            return None
        for warning in reply.warnings:
            self.warn(warning)
        self._report()
        return reply

    async def _complete(self, kind: Kind, model: Model, request: Request) -> Reply:
        """Ask again if our own token limit was the trouble: too high to fit, or too low to think in."""
        while True:
            try:
                reply = await self.meter.complete(
                    model, request, tokens_needed=self.limits.worth_sending(kind)
                )
            except LimitTooHigh:
                if not (limit := self.limits.lowered(request.max_tokens)):
                    raise
            else:
                self.limits.learn(kind, reply)
                still_thinking = reply.cut_off and not reply.text and not self.meter.limit_reached()
                if not (still_thinking and (limit := self.limits.raised(request.max_tokens))):
                    return reply
            request = replace(request, max_tokens=limit)

    def _report(self) -> None:
        if self._watch:
            rounds, candidates = tuple(self.rounds), tuple(self.weighted)
            self._watch(Progress(self._step, self.meter.usage, self.criteria, rounds, candidates))


def with_weights(candidates: Sequence[Candidate], weights: Sequence[float]) -> list[Candidate]:
    return [c.model_copy(update={"weight": weight}) for c, weight in zip(candidates, weights, strict=True)]
