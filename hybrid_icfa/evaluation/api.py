"""The calls that run an eval."""

import os
from collections.abc import Sequence

from hybrid_icfa.concurrency import run_sync
from hybrid_icfa.errors import InputError
from hybrid_icfa.evaluation.folder import folder_at
from hybrid_icfa.evaluation.plan import Strategies, make_plan
from hybrid_icfa.evaluation.problems import Problem
from hybrid_icfa.evaluation.report import Summary
from hybrid_icfa.evaluation.runner import Watcher, run
from hybrid_icfa.models import Model
from hybrid_icfa.values import Budget

DEFAULT_CONCURRENCY = 8
_DEFAULT_BUDGET = Budget()


def evaluate(
    problems: Sequence[Problem],
    strategies: Strategies,
    *,
    model: Model,
    out: str | os.PathLike[str],
    task: str,
    budget: Budget = _DEFAULT_BUDGET,
    seed: int = 0,
    concurrency: int = DEFAULT_CONCURRENCY,
    baseline: str | None = None,
    watch: Watcher | None = None,
) -> Summary:
    """Try every strategy on every problem, and write the report. The same call resumes a run.

    Args:
        problems: From `read_problems`, `tasks.load_task` or your own code.
        strategies: For each name: a strategy's name, a `Strategy`, a `Variant`, or a sync or async
            function of a `Question` and a `MeteredModel` that returns text or a `Result`. Or just names.
        model: The model that every strategy uses.
        out: The run's folder.
        task: What the report calls these problems.
        budget: For each strategy on each problem.
        seed: With a problem's id, it gives that problem's seed.
        concurrency: The attempts under way at once. Each may have a round of requests in flight.
        baseline: The strategy that the others are compared with.
        watch: Called with `.done`, `.total` and the `.latest` attempt, as each one ends.

    Raises:
        InputError: An argument cannot be used, or `out` holds something other than this run.
        ModelError: The model stopped answering. What had finished is kept.
    """
    return run_sync(
        aevaluate(
            problems,
            strategies,
            model=model,
            out=out,
            task=task,
            budget=budget,
            seed=seed,
            concurrency=concurrency,
            baseline=baseline,
            watch=watch,
        )
    )


async def aevaluate(
    problems: Sequence[Problem],
    strategies: Strategies,
    *,
    model: Model,
    out: str | os.PathLike[str],
    task: str,
    budget: Budget = _DEFAULT_BUDGET,
    seed: int = 0,
    concurrency: int = DEFAULT_CONCURRENCY,
    baseline: str | None = None,
    watch: Watcher | None = None,
) -> Summary:
    """`evaluate`, for async code."""
    if not isinstance(model, Model):
        raise InputError(f"model must be a model, such as OpenAIModel(name) or LocalModel(), not {model!r}")
    plan = make_plan(
        problems, strategies, task=task, budget=budget, seed=seed, baseline=baseline, concurrency=concurrency
    )
    return await run(plan, folder_at(out), model.name, lambda: model, watch)
