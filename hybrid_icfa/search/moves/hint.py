"""The task, and what the checks said of a parent, which is not shown."""

from hybrid_icfa.scorers.ensemble import Verdicts
from hybrid_icfa.search.moves.base import BaseMove, Proposal
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Candidate


class Hint(BaseMove):
    name, prior = "hint", 0.2

    async def propose(self, state: Snapshot, parent: Candidate) -> Proposal | None:
        hints = complaints(parent.verdicts)
        return Proposal(state.messages(*hints), parent=parent) if hints else None


def complaints(verdicts: Verdicts) -> list[str]:
    return [v.feedback for v in verdicts.values() if v and v.passed is False and v.feedback]
