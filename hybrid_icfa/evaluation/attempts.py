"""Runs one strategy on one question, and grades what it gave."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from hybrid_icfa.concurrency import in_thread, on_calling_thread
from hybrid_icfa.errors import IcfaError, InputError, ModelError, RetryableError, describe
from hybrid_icfa.evaluation.metered import MeteredModel
from hybrid_icfa.evaluation.plan import Entrant, OwnStrategy
from hybrid_icfa.evaluation.problems import Problem, Question
from hybrid_icfa.evaluation.records import is_cut_off
from hybrid_icfa.models import BudgetSpent, Model
from hybrid_icfa.models.cache import StorageError
from hybrid_icfa.models.protocol import well_formed
from hybrid_icfa.scorers.judge import Judge
from hybrid_icfa.search import Strategy, api
from hybrid_icfa.values import Budget, Candidate, Result, Usage

_URL_SECRETS = re.compile(r"(https?://)(?:[^\s/]{0,500}@)?([^\s?]{0,500})(?:\?\S*)?")
_LONGEST_ERROR = 1000


@dataclass(frozen=True)
class Outcome:
    """A result, or the error in its place. `failure` is the last request that failed for good."""

    usage: Usage
    result: Result | None = None
    error: str | None = None
    failure: ModelError | None = None


async def solve(
    entrant: Entrant, question: Question, model: Model, seed: int, cached: Callable[[Model], Model]
) -> Outcome:
    """It takes the question and not the problem, so that no answer key can reach a strategy."""
    question, model = _with_judges(question, cached), cached(model)
    if isinstance(entrant.strategy, Strategy):
        return await _search(entrant.strategy, question, model, entrant.budget, seed)
    metered = MeteredModel(model, entrant.budget, seed)
    return await _call(entrant.strategy, _with_judges(question, metered.also_metering), metered)


async def grade(problem: Problem, result: Result) -> bool:
    """A text that was cut off is wrong, even if it happens to stop at the right number."""
    if is_cut_off(result):
        return False
    verdict: object = await on_calling_thread(partial(problem.grade, result.text))
    if inspect.isawaitable(verdict):
        verdict = await verdict
    if verdict not in (True, False):  # a reason, a score or a forgotten return would all be misread
        raise InputError(f"it must return True or False, not {verdict!r:.80}")
    return bool(verdict)


def cause_of(error: BaseException) -> str:
    """One line to store."""
    if isinstance(error, BudgetSpent):
        return "the strategy asked for more than its budget, and did not catch BudgetSpent"
    return without_secrets(str(error) if isinstance(error, IcfaError) else describe(error))


def without_secrets(cause: str) -> str:
    """Someone else's client may quote its key or its URL in an error."""
    if len(key := os.environ.get("OPENAI_API_KEY", "").strip()) > 7:
        cause = cause.replace(key, "***")
    return well_formed(_URL_SECRETS.sub(r"\1\2", cause)[:_LONGEST_ERROR])


def _with_judges(question: Question, wrap: Callable[[Model], Model]) -> Question:
    scorers = (
        replace(scorer, model=wrap(scorer.model)) if isinstance(scorer, Judge) and scorer.model else scorer
        for scorer in question.scorers
    )
    return replace(question, scorers=tuple(scorers))


async def _search(strategy: Strategy, question: Question, model: Model, budget: Budget, seed: int) -> Outcome:
    search = api.prepare(question.prompt, question.scorers, strategy, budget, question.answer, seed)
    requester = search.requester
    try:
        result = await search.run(model)
        if result.stop_reason == "model_error" and isinstance(requester.failure, RetryableError):
            raise requester.failure  # an outage cut it short, so its best so far does not measure it
    except StorageError:
        raise
    except Exception as error:
        return Outcome(requester.meter.usage, error=cause_of(error), failure=requester.failure)
    warnings = list(map(without_secrets, result.warnings))  # they quote the errors of scorers and moves
    return Outcome(result.usage, result.model_copy(update={"warnings": warnings}), failure=requester.failure)


async def _call(function: OwnStrategy, question: Question, model: MeteredModel) -> Outcome:
    result = error = None
    try:
        call = partial(function, question, model)
        returned = call() if inspect.iscoroutinefunction(function) else await in_thread(call)
        result = _as_result(await returned if inspect.isawaitable(returned) else returned, model)
    except StorageError:
        raise
    except (Exception, SystemExit) as raised:
        error = cause_of(raised)
    finally:
        await model.close()
    usage = result.usage if result and not model.usage.requests else model.usage
    return Outcome(usage, result and result.model_copy(update={"usage": usage}), error, model.failure)


def _as_result(returned: object, model: MeteredModel) -> Result:
    if isinstance(returned, Result):
        return Result.model_validate_json(returned.model_dump_json())  # fails now if it cannot be stored
    if not isinstance(returned, str):
        raise InputError(f"a strategy must return text or a Result, not {returned!r:.80}")
    text = well_formed(returned)
    only = Candidate(id=0, text=text, round=0, move="given", cut_off=model.cut_off.get(text, False), weight=1)
    return Result(
        text=text,
        passed=None,
        stop_reason="done",
        usage=Usage(),
        warnings=[],
        criteria=[],
        rounds=[],
        candidates=[only],
    )
