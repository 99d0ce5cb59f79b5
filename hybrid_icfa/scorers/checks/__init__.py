"""The built-in checks. Each gives partial credit, and feedback that a model can act on."""

from collections.abc import Callable
from dataclasses import dataclass

from hybrid_icfa.values import Score


@dataclass(frozen=True)
class Check:
    """A scorer that can also tell the model what it demands, before the first attempt."""

    name: str
    requirement: str
    score: Callable[[str], Score]

    def __call__(self, text: str) -> Score:
        return self.score(text)


class TimedCheck(Check):
    """One that runs a user's pattern or validator, which may hang, and so is timed like any scorer."""
