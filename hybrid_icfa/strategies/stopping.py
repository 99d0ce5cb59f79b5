"""When a search ends, and how much it risks on one round before it knows."""

from hybrid_icfa import focusing
from hybrid_icfa.prompting.replies import TOP_SCORE
from hybrid_icfa.strategies.choosing import best, choose, contenders, leading_answers
from hybrid_icfa.strategies.judging import able_judges
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.settings import sees_checks
from hybrid_icfa.values import StopReason

_FIRST_ROUND = 1
_GROWTH = 0.5
_HORIZON = 64  # votes beyond this many hardly change the odds


def limit_reached(search: Search) -> StopReason | None:
    if search.candidates_left < 1:
        return "candidates"
    return search.meter.limit_reached(search.limits.worth_sending("writing"))


def round_size(search: Search) -> int:
    judges = len(able_judges(search))
    by_tokens = search.limits.affordable(search.meter.tokens_left, judged=judges > 0)
    by_requests = max(1, search.meter.requests_left / (1 + judges))
    affordable = min(search.strategy.batch_size, search.candidates_left, by_tokens, by_requests)
    return int(min(affordable, _worth_asking(search)))


def decided(search: Search) -> StopReason | None:
    """Why more candidates could not change the outcome, if that is so."""
    running = contenders(search.weighted)
    if running and search.is_vote:
        return "settled" if _is_settled(search) else None
    if not running or _has_open_quality(search):
        return None
    leader = best(running)
    if judges := able_judges(search):
        verdicts = [leader.verdicts.get(name) for name in judges]
        return "top_score" if all(v and v.value >= TOP_SCORE - 0.5 for v in verdicts) else None
    return "passed" if leader.passed else "unscored"


def ends_search(search: Search, text: str) -> bool:
    """Whether this text, whole and just scored, makes the rest of its round pointless."""
    if search.is_vote or able_judges(search) or _has_open_quality(search) or not sees_checks(search.strategy):
        return False
    verdicts = [search.pool.verdicts[text].get(name) for name in search.panel.programmatic]
    return bool(verdicts) and all(verdict and verdict.passed for verdict in verdicts)


def is_open_ended(search: Search) -> bool:
    """Whether the search is after quality, so that no single reply can end it."""
    return bool(able_judges(search)) or (bool(search.pool) and _has_open_quality(search))


def _worth_asking(search: Search) -> float:
    """Few at first where one reply may end the search, and more as it proves hard."""
    batch_size = search.strategy.batch_size
    if search.strategy.name == "retry":
        return 1
    if search.budget.seconds:  # time is dearer than tokens
        return batch_size
    if search.is_vote:
        return _votes_to_settle(search)
    if is_open_ended(search):
        return batch_size - len(search.pool) if len(search.pool) < batch_size else batch_size
    return max(_FIRST_ROUND, search.attempts * _GROWTH)


def _votes_to_settle(search: Search) -> int:
    """The fewest further votes that could settle it, which is if all go to the leader."""
    most = search.strategy.batch_size
    return next((more for more in range(1, most) if _lead_is_safe(search, more)), most)


def _is_settled(search: Search) -> bool:
    """The count must be clear, and the weights must not point elsewhere."""
    (leader, _), _ = leading_answers(search.weighted)
    return _lead_is_safe(search) and choose(search.weighted, search.strategy, search.rng).answer == leader


def _lead_is_safe(search: Search, more: int = 0) -> bool:
    """Whether the leader, given `more` votes, would likely still lead if the whole budget were used."""
    (_, first), (_, second) = leading_answers(search.weighted)
    first, left = first + more, min(search.candidates_left - more, _HORIZON)
    if first == second or left < 1:
        return False
    to_come = round(left * (first + second) / (search.attempts + more))  # the rest go to other answers
    return focusing.lead_confidence(first, second, to_come) > search.strategy.confidence


def _has_open_quality(search: Search) -> bool:
    """Whether a programmatic scorer that steers this search has yet to show that it is a pure check."""
    if not sees_checks(search.strategy):
        return False
    names = filter(search.pool.has_say, search.panel.programmatic)
    kinds = ({v.passed is None for v in search.pool.verdicts_of(name) if v} for name in names)
    return any(kind != {False} for kind in kinds)
