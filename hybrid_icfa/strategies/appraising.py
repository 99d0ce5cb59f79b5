"""Every scorer's verdict on every text, to measure the scorers and not to choose."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hybrid_icfa.errors import InputError
from hybrid_icfa.prompting.task import Task
from hybrid_icfa.scorers.ensemble import Verdicts
from hybrid_icfa.scorers.panel import Scorer
from hybrid_icfa.strategies.judging import judge_each
from hybrid_icfa.strategies.scoring import score_pool
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.settings import Strategy
from hybrid_icfa.values import Budget, Usage


class Appraisal(NamedTuple):
    verdicts: list[Verdicts]
    usage: Usage
    warnings: list[str]


async def appraise(task: str, texts: Sequence[str], scorers: Iterable[Scorer]) -> Appraisal:
    """Scores as a search for `task` would, except that judges see the texts that fail a check too.

    Raises:
        ModelError: A judge's request failed, which says nothing about the judge.
    """
    search = Search(Task(task), scorers, Strategy(), Budget(), answer=None, seed=0)
    judges = search.panel.judges
    if any(judge.model is None for judge in judges.values()):
        raise InputError("a judge needs its own model here; use self_score(criteria, model=...)")
    for text in texts:
        search.pool.add(text, round=0, move="given")
    await score_pool(search)
    if judges:
        await judge_each(search, [(name, text) for name in judges for text in dict.fromkeys(texts)])
    if search.failure:
        raise search.failure
    return Appraisal([search.pool.verdicts[text] for text in texts], search.meter.usage, search.warnings)
