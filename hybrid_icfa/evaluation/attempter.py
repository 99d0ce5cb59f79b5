"""Makes one attempt of a run, in whichever process it is asked to."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from hybrid_icfa.errors import ModelError
from hybrid_icfa.evaluation.attempts import Outcome, cause_of, grade, solve
from hybrid_icfa.evaluation.plan import Plan
from hybrid_icfa.evaluation.records import Attempt
from hybrid_icfa.models import Meter, Model, Request
from hybrid_icfa.models.cache import Cache, CachedModel
from hybrid_icfa.scorers.judge import Judge
from hybrid_icfa.values import Budget, Message

_PROBE = Request([Message(role="user", content="Hi")], max_tokens=16, temperature=0, seed=0)
_PROBES = 2


@dataclass(frozen=True)
class Job:
    """`position` is a problem's place in the plan, and `endpoint` a server's among those of the model."""

    position: int
    strategy: str
    endpoint: int


Start = Callable[[Job], Awaitable[Attempt]]


class Attempter:
    def __init__(self, plan: Plan, endpoints: Sequence[Model], cache: Cache) -> None:
        self._plan, self._endpoints, self._cache = plan, endpoints, cache
        self._probing = asyncio.Lock()
        self._last_alive: dict[int, float] = {}

    async def attempt(self, job: Job) -> Attempt:
        plan, model = self._plan, self._endpoints[job.endpoint]
        problem, entrant = plan.problems[job.position], plan.entrant(job.strategy)
        # Strategies share no replies, or one would seem faster than it is, and win races that it would lose.
        cached = partial(CachedModel, cache=self._cache, scope=(entrant.name, problem.id))
        started = time.monotonic()
        outcome = await solve(entrant, problem.question, model, plan.seed_for(problem), cached)
        seconds = time.monotonic() - started
        if outcome.failure:
            judges = [s.model for s in problem.question.scorers if isinstance(s, Judge) and s.model]
            await self._require_alive([model, *judges])

        correct = False
        try:
            correct = outcome.result is not None and await grade(problem, outcome.result)
        except (Exception, SystemExit) as raised:
            outcome = replace(outcome, result=None, error=f"the grader failed: {cause_of(raised)}")
        return recorded(plan, job, outcome, correct=correct, seconds=seconds)

    async def _require_alive(self, models: Sequence[Model]) -> None:
        """A tiny request tells a dead server or a bad key, which end the run, from one bad prompt."""
        failed_at = time.monotonic()
        async with self._probing:
            for model in models:
                if self._last_alive.get(id(model), 0) < failed_at:
                    await _probe(model)
                    self._last_alive[id(model)] = time.monotonic()


def recorded(plan: Plan, job: Job, outcome: Outcome, *, correct: bool, seconds: float) -> Attempt:
    problem = plan.problems[job.position]
    return Attempt(
        problem=problem.id,
        strategy=job.strategy,
        position=job.position,
        prompt=problem.question.prompt,
        reference=problem.reference,
        correct=correct,
        usage=outcome.usage,
        seconds=round(seconds, 4),
        result=outcome.result,
        error=outcome.error,
    )


async def _probe(model: Model, tries: int = _PROBES) -> None:
    try:
        await Meter(Budget()).complete(model, _PROBE)
    except ModelError:
        if tries == 1:
            raise
        await _probe(model, tries - 1)
