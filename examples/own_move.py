"""Adds a move to `hybrid`, with no change to the package. It runs on the embedded model."""

from hybrid_icfa import Candidate, LocalModel, State, Strategy, focus, scorers


class Trim:
    """Keeps the sentences that come before a text's first fault, which takes no request."""

    name = "trim"

    def propose(self, state: State, parent: Candidate) -> str | None:
        faults = [fault for verdict in parent.verdicts.values() if verdict for fault in verdict.faults]
        first = min((fault.at for fault in faults if fault.at is not None), default=0)
        kept, stop, _ = parent.text[:first].rpartition(".")
        return kept + stop or None


result = focus(
    "Explain why the sky is blue.",
    model=LocalModel(),
    scorers=[scorers.keywords(["scatter"]), scorers.length(at_least=15, at_most=45)],
    strategy=Strategy(moves=["fresh", "hint", Trim()]),
    seed=0,
)
print(result)
print(" → ".join(candidate.move for candidate in result.candidates))
