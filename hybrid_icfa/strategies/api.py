"""The calls that users make."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial

from hybrid_icfa.concurrency import run_sync
from hybrid_icfa.errors import InputError, is_listing, require_count
from hybrid_icfa.models import Model
from hybrid_icfa.prompting.replies import wording
from hybrid_icfa.prompting.task import Prompt, Task, read_task
from hybrid_icfa.scorers.calibration import GivenCalibration
from hybrid_icfa.scorers.judge import Judge
from hybrid_icfa.scorers.panel import Scorer, as_score
from hybrid_icfa.strategies.baselines import one_reply, self_refine
from hybrid_icfa.strategies.judging import judge_contenders
from hybrid_icfa.strategies.loop import focusing_loop
from hybrid_icfa.strategies.outcome import conclude
from hybrid_icfa.strategies.scoring import score_pool
from hybrid_icfa.strategies.search import Progress, Search
from hybrid_icfa.strategies.settings import BLIND, PROMPTED, Strategy, calibration_of
from hybrid_icfa.strategies.single import single_reply
from hybrid_icfa.strategies.suspicion import warn_of_small_judges
from hybrid_icfa.strategies.watching import Watcher, watched
from hybrid_icfa.values import AnswerReader, Budget, Result, Score

_DEFAULT_BUDGET = Budget()
_OWN_STEPS = {
    "prompted_single": single_reply,
    "direct": one_reply,
    "cot": one_reply,
    "self_refine": self_refine,
}


def focus(
    prompt: Prompt,
    *,
    model: Model,
    scorers: Iterable[Scorer] = (),
    strategy: str | Strategy = "hybrid",
    budget: Budget = _DEFAULT_BUDGET,
    answer: AnswerReader | None = None,
    seed: int | None = None,
    calibration: GivenCalibration | None = None,
    watch: Watcher | None = None,
) -> Result:
    """The best answer to `prompt` that `budget` can buy, and how it was chosen.

    Args:
        prompt: Text, or chat messages that end with the user's.
        model: An `OpenAIModel`, `LocalModel` or `MockModel`.
        scorers: Functions from a text to a `float`, a `bool` (a check), a `Score` or `None`, and
            `scorers.self_score()`. With none, the model scores itself.
        strategy: A name, or a `Strategy` with its settings.
        budget: The search ends at the first limit that it reaches, if not before.
        answer: Reads a text's answer, which makes the output a weighted vote. See `answers`.
        seed: Fixes the search's own draws and the seeds that it sends to the server.
        calibration: A file from `hybrid-icfa calibrate`, which says how far to trust each scorer.
        watch: A sync or async function, given a `Progress` as a step begins, a reply arrives or a
            round ends. Whatever it raises ends the search.

    Raises:
        InputError: An argument cannot be used, or a scorer failed on every candidate.
        ModelError: The model gave no candidate at all.
    """
    search = prepare(prompt, scorers, strategy, budget, answer, seed, calibration)
    return run_sync(watched(partial(run, search, model), watch, caller_waits=True))


async def afocus(
    prompt: Prompt,
    *,
    model: Model,
    scorers: Iterable[Scorer] = (),
    strategy: str | Strategy = "hybrid",
    budget: Budget = _DEFAULT_BUDGET,
    answer: AnswerReader | None = None,
    seed: int | None = None,
    calibration: GivenCalibration | None = None,
    watch: Watcher | None = None,
) -> Result:
    """`focus`, for async code."""
    search = prepare(prompt, scorers, strategy, budget, answer, seed, calibration)
    return await watched(partial(run, search, model), watch, caller_waits=False)


def prepare(
    prompt: Prompt,
    scorers: Iterable[Scorer],
    strategy: str | Strategy,
    budget: Budget,
    answer: AnswerReader | None,
    seed: int | None,
    calibration: GivenCalibration | None = None,
) -> Search:
    """Check everything that needs no model, so that a mistake is named before one is loaded."""
    if not isinstance(budget, Budget):
        raise InputError(f"budget must be a Budget, such as Budget(tokens=2000), not {budget!r}")
    if seed is not None:
        require_count("seed", seed, at_least=0)
    settings = strategy if isinstance(strategy, Strategy) else Strategy(strategy)
    if calibration is not None:
        settings = replace(settings, calibration=calibration)
    if settings.name == "self_consistency" and answer is None:
        answer = wording
    search = Search(read_task(prompt), scorers, settings, budget, answer, seed)

    panel = search.panel
    if settings.name in BLIND:
        panel.judges.clear()
    elif settings.name == "algorithmic":
        if not panel.programmatic and answer is None:
            raise InputError("algorithmic needs a programmatic scorer, or an answer to vote on")
        if panel.judges:
            search.warn("algorithmic sends no protocol prompt, so self_score was left out.")
            panel.judges.clear()
    elif not panel.judges and (settings.name in PROMPTED or not panel.programmatic):
        panel.add(Judge())
        # Tokens buy more as further votes than as judgments.
        search.judge_breaks_ties = search.is_vote and settings.name == "hybrid"
    if settings.name == "prompted_single" and any(judge.model for judge in panel.judges.values()):
        search.warn("prompted_single scores its drafts in its one reply, so the judge's model was not asked.")
    if settings.name not in BLIND:
        _require_calibrated(search, panel.names)
    return search


async def run(search: Search, model: Model, watch: Callable[[Progress], None] | None = None) -> Result:
    if not isinstance(model, Model):
        raise InputError(f"model must be a model, such as OpenAIModel(name) or LocalModel(), not {model!r}")
    search.start(model, watch)
    warn_of_small_judges(search)
    steps = _OWN_STEPS.get(search.strategy.name, focusing_loop)
    try:
        async with asyncio.timeout(search.budget.seconds) as deadline:
            stop_reason = await steps(search)
    except TimeoutError:
        if not deadline.expired():
            raise
        stop_reason = "seconds"
    return conclude(search, stop_reason)


def rerank(
    texts: Iterable[str],
    *,
    scorers: Iterable[Scorer] = (),
    scores: Mapping[str, Iterable[float | None]] | None = None,
    answer: AnswerReader | None = None,
    calibration: GivenCalibration | None = None,
) -> Result:
    """The ensemble and Algorithm 1, over candidates that you already have.

    Args:
        texts: The candidates.
        scorers: As in `focus`. A `self_score` needs its own `model`.
        scores: For each name, one ready number per text.
        answer: Reads a text's answer, which makes the output a weighted vote.
        calibration: As in `focus`.
    """
    listed = list(texts) if is_listing(texts) else []
    if not listed or not all(isinstance(text, str) for text in listed):
        raise InputError("rerank needs a list of one or more texts")
    strategy = Strategy(calibration=calibration)
    search = Search(Task(""), scorers, strategy, Budget(candidates=len(listed)), answer, seed=0)
    ready = _ready_scores({} if scores is None else scores, len(listed))
    panel = search.panel
    if not (ready or panel.names or answer):
        raise InputError("rerank needs scorers, scores or an answer to vote on")
    if clashes := ready.keys() & panel.names:
        raise InputError(f"{min(clashes)!r} names both a scorer and a list of scores")
    if any(judge.model is None for judge in panel.judges.values()):
        raise InputError("rerank has no model of its own; use self_score(criteria, model=...)")
    _require_calibrated(search, [*ready, *panel.names])
    for name, column in ready.items():
        if not all(column):
            fallback = "the unscored count as average" if any(column) else "it had no say in the result"
            search.warn(f"{name} scored {sum(map(bool, column))} of {len(column)} texts; {fallback}.")
    for index, text in enumerate(listed):
        search.pool.add(text, round=0, move="given", verdicts={name: ready[name][index] for name in ready})

    async def score_all() -> Result:
        warn_of_small_judges(search)
        await score_pool(search)
        await judge_contenders(search)
        return conclude(search, "done")

    return run_sync(score_all())


def _require_calibrated(search: Search, names: Sequence[str]) -> None:
    """A calibration of other scorers altogether is the wrong file."""
    calibration = calibration_of(search.strategy)
    if calibration and calibration.weights.keys().isdisjoint(names):
        known, given = ", ".join(calibration.weights), ", ".join(names) or "none"
        raise InputError(f"the calibration is for {known}, but the scorers here are {given}")
    has_no_signal = not (search.is_vote or any(map(search.pool.has_say, names)))
    if calibration and calibration.beta_max is not None and has_no_signal:  # with `None`, all are checks
        search.warn("The calibration gives no scorer a weight, so only checks can tell candidates apart.")


def _ready_scores(scores: Mapping[str, Iterable[float | None]], count: int) -> dict[str, list[Score | None]]:
    if not isinstance(scores, Mapping) or any(
        isinstance(column, Mapping | Set) or not isinstance(column, Iterable) for column in scores.values()
    ):
        raise InputError('scores must map a name to one number per text, as in {"reward": [0.2, 0.9]}')
    ready = {str(name): [as_score(value) for value in column] for name, column in scores.items()}
    for name, column in ready.items():
        if len(column) != count:
            raise InputError(f"scores[{name!r}] holds {len(column)} numbers for {count} texts")
    return ready
