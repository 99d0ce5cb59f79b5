"""The ways to make a candidate, and which of them a round uses.

fresh    The task alone.
hint     The task, and what the checks said of a parent, which is not shown.
refine   The parent is shown as the model's own reply, and a better one is asked for.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hybrid_icfa.strategies.choosing import contenders, draw_parents
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.values import Candidate, Message, Move


class Order(NamedTuple):
    move: Move
    parent: Candidate | None = None


_FRESH = Order("fresh")


def plan_round(search: Search, size: int) -> list[Order]:
    strategy, pool = search.strategy, search.weighted
    # A child tends to repeat its parent's answer, which would count the same vote twice.
    voting = search.pool.read_answer is not None and contenders(pool)
    if not pool or voting or strategy.output != "refine" or strategy.name == "algorithmic":
        return [_FRESH] * size

    parents = draw_parents(pool, size, search.rng)
    if strategy.name == "prompted":
        return [_refine(parent, pool) for parent in parents]
    if _mostly_copies(pool):
        return [_hint(parent) for parent in parents]
    # Every other child starts afresh, so that a poor first round cannot trap the search.
    return [_hint(parent) if place % 2 else _refine(parent, pool) for place, parent in enumerate(parents)]


def messages_for(search: Search, order: Order) -> list[Message]:
    if search.strategy.name == "algorithmic":
        return search.task.asking(search.task.request)
    hints = _complaints(order.parent) if order.parent and order.move == "hint" else []
    messages = search.task.asking(search.templates.render("generate", **brief(search), hints=hints))
    if order.parent and order.move == "refine":
        follow_up = search.templates.render(
            "refine",
            task=search.task.request,
            criteria=search.criteria,
            candidate=order.parent.text,
            feedback=_feedback(order.parent),
        )
        messages.append(Message(role="assistant", content=order.parent.text))
        messages.append(Message(role="user", content=follow_up))
    return messages


def brief(search: Search) -> dict[str, object]:
    """What the model is told before it writes. It never changes, so a server can cache it."""
    return {
        "task": search.task.request,
        "requirements": search.panel.requirements if search.strategy.name == "hybrid" else [],
        "criteria": search.panel.criteria,
    }


def _hint(parent: Candidate) -> Order:
    return Order("hint", parent) if _complaints(parent) else _FRESH


def _refine(parent: Candidate, pool: Sequence[Candidate]) -> Order:
    nothing_to_go_on = not _feedback(parent) and all(other.score == parent.score for other in pool)
    return _FRESH if parent.cut_off or nothing_to_go_on else Order("refine", parent)


def _mostly_copies(pool: Sequence[Candidate]) -> bool:
    """Whether the model hands its draft back unchanged half the time, as small ones do."""
    copies = [c.text == pool[c.parent].text for c in pool if c.move == "refine" and c.parent is not None]
    return sum(copies) >= max(len(copies) / 2, 1)


def _complaints(candidate: Candidate) -> list[str]:
    return [v.feedback for v in candidate.verdicts.values() if v and v.passed is False and v.feedback]


def _feedback(candidate: Candidate) -> list[str]:
    """A failed check comes first; only without one is it worth hearing about quality."""
    return _complaints(candidate) or [v.feedback for v in candidate.verdicts.values() if v and v.feedback]
