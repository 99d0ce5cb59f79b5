"""Steps 1 and 4 of the protocol: write fresh candidates, and refine parents into children."""

from collections.abc import Sequence

from hybrid_icfa.concurrency import together
from hybrid_icfa.models import Reply
from hybrid_icfa.strategies.moves import Order, messages_for
from hybrid_icfa.strategies.search import Search


async def write_round(search: Search, orders: Sequence[Order]) -> bool:
    """Request all the candidates at once, and score each as it comes. Says whether any reply came."""
    search.begin("refine" if any(order.parent for order in orders) else "generate")
    search.attempts += len(orders)
    search.limits.grow_if_too_tight()
    max_tokens = search.limits.for_batch("writing", len(orders), search.meter.tokens_left)
    replies: dict[int, Reply] = {}

    async def write(place: int) -> None:
        if reply := await search.ask("writing", messages_for(search, orders[place]), max_tokens):
            replies[place] = reply
            if reply.text:
                await run_scorers(search, reply.text)

    try:
        await together(map(write, range(len(orders))))
    finally:
        # Also when time runs out. In the order asked, so that a seed gives one search whoever replies first.
        for place, reply in sorted(replies.items()):
            move, parent = orders[place]
            if reply.text:
                search.pool.add(
                    reply.text,
                    cut_off=reply.cut_off,
                    round=len(search.rounds),
                    move=move,
                    parent=parent and parent.id,
                )
    return bool(replies)


async def run_scorers(search: Search, text: str) -> None:
    """Run the programmatic scorers that have not seen this text yet."""
    verdicts = search.pool.verdicts[text]
    names = [name for name in search.panel.functions if name not in verdicts]
    if not names:
        return
    verdicts.update(dict.fromkeys(names))

    async def score(name: str) -> None:
        verdicts[name] = await search.panel.score(name, text)

    search.pool.being_scored.add(text)
    await together(map(score, names))
    search.pool.being_scored.remove(text)
