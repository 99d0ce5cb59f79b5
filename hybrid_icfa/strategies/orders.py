"""An order for one candidate, and the messages that ask for it."""

from collections.abc import Sequence
from typing import NamedTuple

from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.settings import STEERED
from hybrid_icfa.values import Candidate, Message, Move


class Order(NamedTuple):
    move: Move
    parent: Candidate | None = None
    feedback: Sequence[str] = ()
    prefill: str = ""
    stride: int | None = None  # a token limit below the round's

    def without_prefill(self) -> "Order":
        """What a server made of this order if it began a new reply."""
        return Order("hint", self.parent, self.feedback) if self.feedback else FRESH


FRESH = Order("fresh")


def messages_for(search: Search, order: Order) -> list[Message]:
    """Every prompt of a search opens with the same text, so that a server can cache it."""
    if not (order.parent and order.move == "refine"):
        return search.task.asking(_request(search, hints=order.feedback))
    follow_up = search.templates.render(
        "refine",
        task=search.task.request,
        criteria=search.criteria,
        candidate=order.parent.text,
        feedback=list(order.feedback),
    )
    return [
        *search.task.asking(_request(search)),
        Message(role="assistant", content=order.parent.text),
        Message(role="user", content=follow_up),
    ]


def brief(search: Search) -> dict[str, object]:
    """What the model is told before it writes."""
    task = search.task.request
    requirements = search.panel.requirements if search.strategy.name in STEERED else []
    return {
        "task": task,
        "requirements": [requirement for requirement in requirements if requirement not in task],
        "criteria": search.panel.criteria,
    }


def _request(search: Search, hints: Sequence[str] = ()) -> str:
    if search.strategy.name in ("algorithmic", "direct"):
        return search.task.request
    request = search.templates.render("generate", **brief(search), hints=list(hints))
    return search.templates.render("cot", task=request) if search.reasons_first else request
