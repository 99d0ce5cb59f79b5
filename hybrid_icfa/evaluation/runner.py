"""Works through the attempts that a run still lacks, a bounded number at a time."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hybrid_icfa.concurrency import on_calling_thread, together
from hybrid_icfa.errors import ModelError
from hybrid_icfa.evaluation.attempts import cause_of, grade, solve
from hybrid_icfa.evaluation.folder import CACHE, claimed, naming_failures, read_run
from hybrid_icfa.evaluation.journal import Attempts, Journal
from hybrid_icfa.evaluation.plan import Entrant, Plan, require_extra
from hybrid_icfa.evaluation.records import Attempt
from hybrid_icfa.evaluation.report import Summary, write_report
from hybrid_icfa.models import Meter, Model, Request
from hybrid_icfa.models.cache import Cache, CachedModel
from hybrid_icfa.scorers.judge import Judge
from hybrid_icfa.values import Budget, Message

_PROBE = Request([Message(role="user", content="Hi")], max_tokens=16, temperature=0, seed=0)
_PROBES = 2


@dataclass(frozen=True)
class Progress:
    """Attempts `done` of `total`, those of earlier runs included. `latest` is `None` at the start."""

    done: int
    total: int
    latest: Attempt | None = None


Watcher = Callable[[Progress], None]


async def run(
    plan: Plan, folder: Path, model_name: str, load: Callable[[], Model], watch: Watcher | None = None
) -> Summary:
    """The model is loaded only if there is work left for it."""
    with claimed(folder, plan.setup(model_name)) as stored:
        watch = watch or (lambda progress: None)
        if len(stored.finished) == (total := len(plan.problems) * len(plan.entrants)):
            watch(Progress(total, total))
        else:
            model = await on_calling_thread(load)
            with naming_failures(folder), closing(Cache(folder / CACHE)) as cache:
                await _Runner(plan, model, cache, watch).complete(stored)
        return await on_calling_thread(partial(report_on, folder))


def report_on(folder: Path, baseline: str | None = None) -> Summary:
    require_extra()
    setup, attempts = read_run(folder)
    with naming_failures(folder):
        return write_report(folder, setup, attempts.__iter__, baseline=baseline)


class _Runner:
    def __init__(self, plan: Plan, model: Model, cache: Cache, watch: Watcher) -> None:
        self._plan, self._model, self._cache, self._watch = plan, model, cache, watch
        self._probing = asyncio.Lock()
        self._last_alive: dict[int, float] = {}

    async def complete(self, stored: Attempts) -> None:
        plan = self._plan
        done, total = len(stored.finished), len(plan.problems) * len(plan.entrants)
        # Problem by problem, so that an unfinished run compares its strategies on the same ones.
        pending: Iterator[tuple[int, Entrant]] = (
            (position, entrant)
            for position in range(len(plan.problems))
            for entrant in plan.entrants
            if (position, entrant.name) not in stored.finished
        )

        async def work(journal: Journal) -> None:
            nonlocal done
            for position, entrant in pending:
                attempt = await self._attempt(position, entrant)
                journal.append(attempt)
                done += 1
                self._watch(Progress(done, total, attempt))

        self._watch(Progress(done, total))
        with closing(Journal(stored)) as journal:
            await together(work(journal) for _ in range(min(plan.concurrency, total - done)))

    async def _attempt(self, position: int, entrant: Entrant) -> Attempt:
        problem = self._plan.problems[position]
        # Strategies share no replies, or one would seem faster than it is, and win races that it would lose.
        cached = partial(CachedModel, cache=self._cache, scope=(entrant.name, problem.id))
        started = time.monotonic()
        outcome = await solve(entrant, problem.question, self._model, self._plan.seed_for(problem), cached)
        seconds = time.monotonic() - started
        if outcome.failure:
            judges = [s.model for s in problem.question.scorers if isinstance(s, Judge) and s.model]
            await self._require_alive([self._model, *judges])

        correct, result, error = False, outcome.result, outcome.error
        try:
            correct = result is not None and await grade(problem, result)
        except (Exception, SystemExit) as raised:
            result, error = None, f"the grader failed: {cause_of(raised)}"
        return Attempt(
            problem=problem.id,
            strategy=entrant.name,
            position=position,
            prompt=problem.question.prompt,
            reference=problem.reference,
            correct=correct,
            usage=outcome.usage,
            seconds=round(seconds, 4),
            result=result,
            error=error,
        )

    async def _require_alive(self, models: Sequence[Model]) -> None:
        """A tiny request tells a dead server or a bad key, which end the run, from one bad prompt."""
        failed_at = time.monotonic()
        async with self._probing:
            for model in models:
                if self._last_alive.get(id(model), 0) < failed_at:
                    await _probe(model)
                    self._last_alive[id(model)] = time.monotonic()


async def _probe(model: Model, tries: int = _PROBES) -> None:
    try:
        await Meter(Budget()).complete(model, _PROBE)
    except ModelError:
        if tries == 1:
            raise
        await _probe(model, tries - 1)
