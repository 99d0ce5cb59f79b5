"""The ways to make a candidate, and which of them a round uses.

fresh    The task alone.
hint     The task, and what the checks said of a parent, which is not shown.
refine   The parent is shown as the model's own reply, and a better one is asked for.
regrow   The model goes on from a good start of any earlier text, and is told what that start lacks.
"""

from collections.abc import Sequence

from hybrid_icfa.scorers.ensemble import Verdicts
from hybrid_icfa.strategies.allotting import ranked, track_records
from hybrid_icfa.strategies.choosing import contenders, draw_parents
from hybrid_icfa.strategies.orders import FRESH, Order
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.settings import is_independent
from hybrid_icfa.strategies.stopping import is_open_ended
from hybrid_icfa.values import Candidate, Move


async def plan_round(search: Search, size: int) -> list[Order]:
    strategy, pool = search.strategy, search.weighted
    # A child tends to repeat its parent's answer, which would count the same vote twice.
    if not pool or is_independent(strategy) or (search.is_vote and contenders(pool)):
        return [FRESH] * size
    if search.needs_fresh_round:
        return [FRESH] * size
    if strategy.name == "retry":
        return [_retry(pool)]
    if len(search.rounds) == 1 and len(pool) == 1 and is_open_ended(search):  # too few parents to choose from
        return [FRESH] * size

    parents = draw_parents(pool, size, search.rng)
    if strategy.name == "prompted":
        return [_refine(parent, pool) or FRESH for parent in parents]
    if search.can_regrow:
        await search.regrowth.catch_up(search.panel, strategy)
    records = track_records(pool, search.rounds, search.regrowth.advances)
    return [
        _first_possible(search, ranked(strategy.moves, records, search.rng), parent) for parent in parents
    ]


def _first_possible(search: Search, moves: Sequence[Move], parent: Candidate) -> Order:
    for move in moves:
        match move:
            case "regrow":
                order = _regrow(search)
            case "refine":
                order = _refine(parent, search.weighted)
            case "hint":
                order = _hint(parent)
            case _:
                order = FRESH
        if order:
            return order
    return FRESH


def _hint(parent: Candidate) -> Order | None:
    complaints = _complaints(parent.verdicts)
    return Order("hint", parent, complaints) if complaints else None


def _refine(parent: Candidate, pool: Sequence[Candidate]) -> Order | None:
    feedback = _feedback(parent.verdicts)
    nothing_to_go_on = not feedback and all(other.score == parent.score for other in pool)
    return None if parent.cut_off or nothing_to_go_on else Order("refine", parent, feedback)


def _regrow(search: Search) -> Order | None:
    if not (start := search.can_regrow and search.regrowth.draw(search.strategy, search.rng)):
        return None
    parent, stride = search.weighted[start.parent], search.regrowth.stride(start)
    return Order("regrow", parent, _complaints(start.verdicts), start.text, stride)


def _retry(chain: Sequence[Candidate]) -> Order:
    """A chain that has come back to an earlier text would go round in circles, so it starts again."""
    *earlier, last = chain
    if last.cut_off or any(candidate.text == last.text for candidate in earlier):
        return FRESH
    return Order("refine", last, _feedback(last.verdicts))


def _complaints(verdicts: Verdicts) -> list[str]:
    return [v.feedback for v in verdicts.values() if v and v.passed is False and v.feedback]


def _feedback(verdicts: Verdicts) -> list[str]:
    """A failed check comes first; only without one is it worth hearing about quality."""
    return _complaints(verdicts) or [v.feedback for v in verdicts.values() if v and v.feedback]
