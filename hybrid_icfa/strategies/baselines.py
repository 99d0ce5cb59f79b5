"""The baselines that are no loop of samples: `direct`, `cot` and `self_refine`."""

import re

from hybrid_icfa.prompting.control_tokens import defused
from hybrid_icfa.strategies.orders import FRESH, Order
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.stopping import limit_reached
from hybrid_icfa.strategies.writing import write_round
from hybrid_icfa.values import Message, StopReason

_MOST_REVISIONS = 4  # as in Self-Refine (Madaan et al., 2023)
_NO_CHANGES = r"\bno changes?(?:(?: is| are)? (?:needed|required|necessary)|\b(?! \w))"
_APPROVAL = re.compile(rf"^\W*{_NO_CHANGES}|{_NO_CHANGES}\W*$", re.IGNORECASE)


async def one_reply(search: Search) -> StopReason:
    if search.budget.tokens:  # no other request needs a share
        search.limits.raised(search.budget.tokens)
    await write_round(search, [FRESH])
    return "done" if search.pool else search.meter.limit_reached() or "model_error"


async def self_refine(search: Search) -> StopReason:
    """Draft, criticise, revise, until the model finds nothing to change."""
    order = FRESH
    for revisions in range(_MOST_REVISIONS + 1):
        await write_round(search, [order])
        if len(search.pool) == revisions:
            return limit_reached(search) or "model_error"
        search.close_round()
        draft = search.weighted[-1]
        if revisions == _MOST_REVISIONS or (order.parent and order.parent.text == draft.text):
            break
        if limit := limit_reached(search):
            return limit
        if not (critique := await _critique(search, draft.text)):
            return limit_reached(search) or "model_error"
        if _APPROVAL.search(critique):
            break
        order = Order("refine", draft, [critique])
    return "done"


async def _critique(search: Search, draft: str) -> str | None:
    search.begin("evaluate")
    prompt = search.templates.render("critique", task=search.task.transcript, candidate=defused(draft))
    max_tokens = search.limits.for_batch("critique", 2, search.meter.tokens_left)  # a revision follows
    reply = await search.ask("critique", [Message(role="user", content=prompt)], max_tokens)
    return reply.text if reply else None
