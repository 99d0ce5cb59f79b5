"""The verdicts of the built-in checks."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from hybrid_icfa.values import Fault, Score

# A model that is stuck repeats a fault without end, and the first few are enough to act on.
MOST_FAULTS = 20


def failure(
    credit: float, feedback: str, *, at: int | None = None, missing: Iterable[str] = (), expected: str = ""
) -> Score:
    """A failure with one fault, which the feedback describes."""
    return Score(
        credit, False, feedback, faults=(Fault(feedback, at=at, missing=tuple(missing), expected=expected),)
    )


def relocated(score: Score, origin: Callable[[int], int]) -> Score:
    """A verdict on a copy or a part of a text, with the offsets that its faults have in the text itself."""
    if all(fault.at is None for fault in score.faults):
        return score
    return replace(score, faults=[f if f.at is None else replace(f, at=origin(f.at)) for f in score.faults])
