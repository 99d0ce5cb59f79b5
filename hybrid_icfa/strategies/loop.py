"""The focusing loop: `hybrid`, `prompted` and `algorithmic`."""

from hybrid_icfa.prompting.replies import TOP_SCORE
from hybrid_icfa.strategies.choosing import best, contenders
from hybrid_icfa.strategies.judging import able_judges, judge_contenders
from hybrid_icfa.strategies.moves import plan_round
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.settings import is_prompted
from hybrid_icfa.strategies.writing import write_round
from hybrid_icfa.values import StopReason

_MOST_EMPTY_ROUNDS = 3


async def focusing_loop(search: Search) -> StopReason:
    empty_rounds = 0
    while not (limit := _limit_reached(search)):
        before = len(search.pool)
        replied = await write_round(search, plan_round(search, _round_size(search)))  # steps 1 and 4
        search.panel.require_working(finished=False)
        if len(search.pool) == before:
            empty_rounds += 1
            if not replied or empty_rounds == _MOST_EMPTY_ROUNDS:
                return search.meter.limit_reached() or "model_error"
            continue
        empty_rounds = 0
        await judge_contenders(search)  # steps 2 and 3
        search.close_round()  # the ensemble, and Algorithm 1
        if reason := _decided(search):
            return reason
    return limit


def _round_size(search: Search) -> int:
    judges = len(able_judges(search))
    by_tokens = search.limits.affordable(search.meter.tokens_left, judged=judges > 0)
    by_requests = max(1, search.meter.requests_left / (1 + judges))
    return int(min(search.strategy.batch_size, search.candidates_left, by_tokens, by_requests))


def _decided(search: Search) -> StopReason | None:
    """Why more candidates could not change the outcome, if that is so."""
    running = contenders(search.weighted)
    if not running or search.pool.read_answer or _has_open_quality(search):
        return None
    leader = best(running)
    if judges := able_judges(search):
        verdicts = [leader.verdicts.get(name) for name in judges]
        return "top_score" if all(v and v.value >= TOP_SCORE - 0.5 for v in verdicts) else None
    return "passed" if leader.passed else "unscored"


def _has_open_quality(search: Search) -> bool:
    """Whether a programmatic scorer that steers this search has yet to show that it is a pure check."""
    if is_prompted(search.strategy):
        return False
    kinds = (
        {v.passed is None for v in search.pool.verdicts_of(name) if v} for name in search.panel.functions
    )
    return any(kind != {False} for kind in kinds)


def _limit_reached(search: Search) -> StopReason | None:
    if search.candidates_left < 1:
        return "candidates"
    return search.meter.limit_reached(search.limits.worth_sending("writing"))
