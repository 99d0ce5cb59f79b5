"""The verdicts that several kinds of instruction give."""

from collections.abc import Iterable
from statistics import fmean

from hybrid_icfa.scorers.checks.verdicts import failure
from hybrid_icfa.values import Score


def share(
    done: float, demand: str, *, at: int | None = None, missing: Iterable[str] = (), expected: str = ""
) -> Score:
    """Passes only when all is done."""
    return (
        Score(1.0, passed=True)
        if done == 1
        else failure(float(done), demand, at=at, missing=missing, expected=expected)
    )


def all_of(*parts: Score) -> Score:
    done = fmean(part.value for part in parts)
    if done == 1:
        return Score(1.0, passed=True)
    demands = " ".join(part.feedback for part in parts if part.feedback)
    faults = sorted((fault for part in parts for fault in part.faults), key=lambda f: (f.at is None, f.at))
    return Score(done, passed=False, feedback=demands, faults=faults)
