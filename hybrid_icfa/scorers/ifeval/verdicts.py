"""The verdicts that several kinds of instruction give."""

from statistics import fmean

from hybrid_icfa.values import Score


def share(done: float, demand: str) -> Score:
    """Passes only when all is done."""
    return Score(1.0, passed=True) if done == 1 else Score(float(done), passed=False, feedback=demand)


def all_of(*parts: Score) -> Score:
    demands = " ".join(part.feedback for part in parts if part.feedback)
    return share(fmean(part.value for part in parts), demands)
