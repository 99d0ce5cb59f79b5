"""Checks how long a text is, in words or other units."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from hybrid_icfa.errors import InputError, require_count
from hybrid_icfa.scorers.checks import Check
from hybrid_icfa.scorers.checks.words import count_words
from hybrid_icfa.values import Score

Unit = Literal["characters", "words", "sentences", "lines", "paragraphs"]

_STOPS_THAT_END_NOTHING = re.compile(
    r"\b(?:Mrs?|Ms|Dr|Prof|St|Mt|vs|[A-HJ-Z])\.|\b(?:[A-Za-z]\.){2,}|\betc\.(?= [a-z])|^[ \t#*]*\d+\.",
    re.MULTILINE,
)
# A quotation that the sentence goes on from, as in `"Why?" she asked.`, does not end it.
_SENTENCE_END = re.compile(
    r"""[.!?](?<!\.\.\.)\s|\.\.\.\s(?![a-z])|[.!?]["'”’)\]*_]+\s(?![a-z])|[\u3002\uff01\uff1f\u0964\u061f]"""
)


@dataclass(frozen=True)
class Bounds:
    """The counts from `low` to `high`. It prints as a model should be told it."""

    low: int = 0
    high: float = math.inf

    def __str__(self) -> str:
        if self.low == self.high:
            return f"exactly {self.low}"
        if self.high == math.inf:
            return f"at least {self.low}"
        return f"{self.low} to {self.high}" if self.low else f"at most {self.high}"

    def score(self, count: int, things: str) -> Score:
        if self.low <= count <= self.high:
            return Score(1.0, passed=True)
        credit = count / self.low if count < self.low else (self.high + 1) / (count + 1)
        return Score(credit, passed=False, feedback=f"It must have {self} {things}, not {count}.")


def count_sentences(text: str) -> int:
    """Sentences end at their punctuation, so a heading or an unpunctuated line joins the next one."""
    pieces = _SENTENCE_END.split(_STOPS_THAT_END_NOTHING.sub("x", text))
    return sum(any(map(str.isalnum, piece)) for piece in pieces)


def paragraphs(text: str) -> list[str]:
    return [paragraph.strip() for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip()]


_COUNTERS: dict[str, Callable[[str], int]] = {
    "characters": len,
    "words": count_words,
    "sentences": count_sentences,
    "lines": lambda text: sum(bool(line.strip()) for line in text.splitlines()),
    "paragraphs": lambda text: len(paragraphs(text)),
}


@dataclass(frozen=True)
class _Length:
    bounds: Bounds
    unit: Unit

    def __call__(self, text: str) -> Score:
        return self.bounds.score(_COUNTERS[self.unit](text), self.unit)


def length(*, at_least: int | None = None, at_most: int | None = None, unit: Unit = "words") -> Check:
    """Passes with a count of `unit` within the limits. The value falls with the distance from them."""
    if unit not in tuple(_COUNTERS):
        raise InputError(f"length counts {', '.join(_COUNTERS)}; not {unit!r}")
    if at_least is None and at_most is None:
        raise InputError("length needs at_least, at_most or both")
    if at_least is not None:
        require_count("at_least", at_least, at_least=0)
    if at_most is not None:
        require_count("at_most", at_most, at_least=at_least or 1)
    bounds = Bounds(at_least or 0, at_most or math.inf)
    demand = f"Write {bounds} {unit}."
    return Check("length", demand, _Length(bounds, unit), prefix_safe=True, names_words=False)


def max_words(n: int) -> Check:
    """Passes with at most `n` words. A longer text gets `n` over its length."""
    require_count("max_words", n)
    demand = f"Use at most {n} words."
    return Check("max_words", demand, partial(_brevity, n), prefix_safe=True, names_words=False)


def _brevity(most: int, text: str) -> Score:
    count = count_words(text)
    if count <= most:
        return Score(1.0, passed=True)
    return Score(
        most / count, passed=False, feedback=f"It must be shorter: at most {most} words, not {count}."
    )
