"""The task alone."""

from hybrid_icfa.search.moves.base import BaseMove, Order, Proposal
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Candidate


class Fresh(BaseMove):
    name, prior = "fresh", 0.05

    async def propose(self, state: Snapshot, parent: Candidate) -> Proposal:
        return Proposal(state.messages())


def fresh(state: Snapshot) -> Order:
    return Order(Fresh(), Proposal(state.messages()))
