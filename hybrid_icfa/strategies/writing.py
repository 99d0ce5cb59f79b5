"""Steps 1 and 4 of the protocol: write fresh candidates, and refine parents into children."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from hybrid_icfa.concurrency import together
from hybrid_icfa.models import Reply
from hybrid_icfa.prompting.replies import final_answer, wording
from hybrid_icfa.strategies.orders import Order, messages_for
from hybrid_icfa.strategies.scoring import run_batches, run_scorers
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.stopping import ends_search

_END_OF_TURN = 2  # the most tokens that a reply of nothing takes


async def write_round(search: Search, orders: Sequence[Order]) -> bool:
    """Request all the candidates at once, and score each as it comes. Says whether any reply came.

    A reply that ends the search cancels the requests still in flight.
    """
    search.begin("refine" if any(order.parent for order in orders) else "generate")
    search.attempts += len(orders)
    search.limits.grow_if_too_tight()
    max_tokens = search.limits.for_batch("writing", len(orders), search.meter.tokens_left)
    replies: dict[int, Reply] = {}
    in_flight: dict[int, asyncio.Timeout] = {}

    async def write(place: int) -> None:
        try:
            async with asyncio.timeout(None) as in_flight[place]:
                reply = await _ask(search, orders[place], max_tokens)
        except TimeoutError:
            return
        finally:
            del in_flight[place]
        if reply:
            replies[place] = reply
        if reply and reply.text:
            await run_scorers(search, reply.text)
            if not reply.cut_off and ends_search(search, reply.text):
                for request in in_flight.values():
                    if not request.expired():
                        request.reschedule(0)
            if not reply.cut_off:
                await search.pool.read_slowly(reply.text)

    try:
        await together(map(write, range(len(orders))))
    finally:
        # Also when time runs out. In the order asked, so that a seed gives one search whoever replies first.
        for place, reply in sorted(replies.items()):
            _keep(search, orders[place], reply)
    await run_batches(search)
    return bool(replies)


async def _ask(search: Search, order: Order, max_tokens: int) -> Reply | None:
    messages = messages_for(search, order)
    limit = min(max_tokens, order.stride or max_tokens)
    reply = await search.ask("writing", messages, limit, prefill=order.prefill)
    if order.prefill and _is_lost(search, reply):
        _give_up_regrowing(search)
        reply = await search.ask("writing", messages, max_tokens)
    if reply and search.reasons_first and search.pool.read_answer in (None, wording):
        return replace(reply, text=final_answer(reply.text))
    return reply


def _is_lost(search: Search, reply: Reply | None) -> bool:
    """Whether the server failed, or took all that the model wrote for thinking. A spent budget is neither."""
    if search.meter.limit_reached(search.limits.worth_sending("writing")):
        return False
    return reply is None or (not reply.text and reply.usage.completion_tokens > _END_OF_TURN)


def _give_up_regrowing(search: Search) -> None:
    """A move that yields no candidate gets no bad record, so it would be picked again and again."""
    moves = [move for move in search.strategy.moves if move != "regrow"]
    search.strategy = replace(search.strategy, moves=moves)
    search.warn("The server gave no answer when asked to continue a reply, so regrow was used no more.")


def _keep(search: Search, order: Order, reply: Reply) -> None:
    made = order.without_prefill() if order.prefill and not reply.continued else order
    if reply.text:
        if search.can_regrow:
            search.regrowth.note(len(search.pool), reply, made.prefill)
        search.pool.add(
            reply.text,
            cut_off=reply.cut_off,
            round=len(search.rounds),
            move=made.move,
            parent=made.parent and made.parent.id,
            cost=reply.usage.cost,
        )
