"""Steps 1 and 4 of the protocol: send a round's proposals, and keep the replies as candidates."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from hybrid_icfa.concurrency import together
from hybrid_icfa.errors import InputError, describe
from hybrid_icfa.models import Reply
from hybrid_icfa.prompting.replies import final_answer, wording
from hybrid_icfa.search.moves.base import Order, Ready
from hybrid_icfa.search.policies import Policy
from hybrid_icfa.search.ranker import Ranker
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Message, Usage

_END_OF_TURN = 2  # the most tokens that a reply of nothing takes


class Writer:
    def __init__(self, ranker: Ranker, temperature: float) -> None:
        self._ranker, self._pool = ranker, ranker.pool
        self._requester, self._reporter = ranker.jury.requester, ranker.jury.reporter
        self._drops_reasoning = ranker.jury.prompts.style == "cot" and self._pool.read_answer in (
            None,
            wording,
        )
        self.ask = partial(self._requester.ask, "writing", temperature=temperature)

    async def write(self, state: Snapshot, orders: Sequence[Order], policy: Policy) -> bool:
        """Request all the candidates at once, and score each as it comes. Says whether any reply came.

        A reply that ends the search cancels the requests still in flight.
        """
        self._reporter.report("refine" if any(order.proposal.parent for order in orders) else "generate")
        self._requester.attempts += len(orders)
        self._requester.limits.grow_if_too_tight()
        max_tokens = self._requester.share("writing", len(orders))
        # Whether any move will get a turn after this round, and so could read its logprobs.
        goes_on = self._requester.candidates_left >= 1 and self._requester.meter.requests_left > len(orders)
        goes_on = goes_on and not state.is_counting_votes
        replies: dict[int, Reply] = {}
        in_flight: dict[int, asyncio.Timeout] = {}

        async def write(place: int) -> None:
            try:
                async with asyncio.timeout(None) as in_flight[place]:
                    reply = await self._request(state, orders[place], max_tokens, policy, goes_on)
            except TimeoutError:
                return
            finally:
                del in_flight[place]
            if reply:
                replies[place] = reply
            if reply and reply.text:
                await self._pool.score(reply.text, cut_off=reply.cut_off)
                if not reply.cut_off and self._ranker.is_unbeatable(reply.text):
                    for request in in_flight.values():
                        if not request.expired():
                            request.reschedule(0)
                if not reply.cut_off:
                    await self._pool.read_slowly(reply.text)

        try:
            await together(map(write, range(len(orders))))
        finally:
            # Also when time runs out. In the order asked, so a seed gives one search whoever replies first.
            for place, reply in sorted(replies.items()):
                if reply.text:
                    self._keep(state, orders[place], reply, policy)
        await self._pool.score_batches()
        return bool(replies)

    async def _request(
        self, state: Snapshot, order: Order, max_tokens: int, policy: Policy, goes_on: bool
    ) -> Reply | None:
        move, proposal = order
        if isinstance(proposal, Ready):
            return Reply(proposal.text, Usage())

        async def ask(limit: int, prefill: str = "") -> Reply | None:
            logprobs = goes_on and not proposal.splice and any(m.wants_logprobs(state) for m in policy.moves)
            return await self.ask(
                proposal.messages,
                limit,
                model=proposal.model,
                schema=proposal.schema,
                logprobs=logprobs,
                prefill=prefill,
            )

        reply = await ask(min(max_tokens, proposal.max_tokens or max_tokens), proposal.prefill)
        if proposal.prefill and self._is_lost(reply):
            policy.retire(move)  # it got no bad record, so it would be picked again and again
            self._reporter.warn(
                f"The server gave no answer when asked to continue a reply, so {move.name} was used no more."
            )
            reply = await ask(max_tokens)
        if reply and reply.text and proposal.splice and not reply.cut_off:
            return self._spliced(reply, proposal.splice, move.name)
        return replace(reply, text=final_answer(reply.text)) if reply and self._drops_reasoning else reply

    def _spliced(self, reply: Reply, splice: Callable[[str], str], move: str) -> Reply:
        """A part that fits nowhere is kept as unfinished, so that its move is charged for it."""
        try:
            if not (isinstance(text := splice(reply.text), str) and text.strip()):
                raise InputError(f"it must return a text, not {text!r:.80}")
        except Exception as error:
            self._reporter.warn(f"The move {move} could not splice a reply: {describe(error)}")
            return replace(reply, cut_off=True)
        return replace(reply, text=text)

    def _is_lost(self, reply: Reply | None) -> bool:
        """Whether the server failed, or took the whole reply for thinking. A spent budget is neither."""
        if self._requester.lacks_room("writing"):
            return False
        return reply is None or (not reply.text and reply.usage.completion_tokens > _END_OF_TURN)

    def _keep(self, state: Snapshot, order: Order, reply: Reply, policy: Policy) -> None:
        move, proposal = order
        prefill = proposal.prefill if reply.continued else ""
        name, parent = (
            (move.name, proposal.parent) if prefill == proposal.prefill else move.restarted(state, proposal)
        )
        candidate = self._pool.add(
            reply.text,
            cut_off=reply.cut_off,
            round=len(state.rounds),
            move=name,
            parent=parent and parent.id,
            cost=reply.usage.cost,
            messages=[*proposal.messages, *[Message(role="assistant", content=prefill)] * bool(prefill)],
        )
        for each in policy.moves if proposal.messages and not proposal.splice else ():
            each.observe(candidate, reply, prefill)
