"""A problem, in two parts: what a strategy is given, and what only the grading sees."""

from collections.abc import Callable
from dataclasses import dataclass

from hybrid_icfa.scorers.panel import Scorer
from hybrid_icfa.values import AnswerReader


@dataclass(frozen=True)
class Question:
    """All that a strategy is given. Nothing in it may lead to the answer key.

    `prompt` states whatever the scorers demand, so that a strategy that sees no scorer is told as much.
    """

    prompt: str
    scorers: tuple[Scorer, ...] = ()
    answer: AnswerReader | None = None


@dataclass(frozen=True)
class Problem:
    """`grade` says whether a text is right. `reference` is a right answer, for the report to show."""

    id: str
    question: Question
    grade: Callable[[str], bool]
    reference: str | None = None
