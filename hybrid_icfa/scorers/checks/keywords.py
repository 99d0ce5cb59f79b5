"""Checks which words a text uses."""

import re
from collections.abc import Iterable, Mapping
from functools import partial

from hybrid_icfa.errors import InputError, is_listing
from hybrid_icfa.scorers.checks import Check
from hybrid_icfa.scorers.checks.offsets import before_folding
from hybrid_icfa.scorers.checks.verdicts import MOST_FAULTS, failure
from hybrid_icfa.scorers.checks.words import folded, keyword_pattern
from hybrid_icfa.values import Fault, Score

_USE_ALL, _USE_ALSO = "Use all of these words:", "It must also use:"
# Small models repeat their instructions, and ours name the very words that the check looks for.
_ECHO = re.compile(rf"(?:{_USE_ALL}|{_USE_ALSO})[^.\n]*", re.IGNORECASE)


def keywords(words: Iterable[str]) -> Check:
    """Passes if every word or phrase is there, whole, in any case and any English inflection.

    The value is the share that is there.
    """
    patterns = _patterns("keywords", words)
    demand = f"{_USE_ALL} {', '.join(patterns)}."
    score = partial(_coverage, patterns)
    return Check("keywords", demand, score, prefix_safe=True, reads_prose=True, words=tuple(patterns))


def _coverage(patterns: Mapping[str, re.Pattern[str]], text: str) -> Score:
    searched = _ECHO.sub("", folded(text))
    missing = [word for word, pattern in patterns.items() if not pattern.search(searched)]
    if not missing:
        return Score(1.0, passed=True)
    return failure(1 - len(missing) / len(patterns), f"{_USE_ALSO} {', '.join(missing)}.", missing=missing)


def forbidden(words: Iterable[str]) -> Check:
    """Passes if no word or phrase is there, as `keywords` would find it. Each use lowers the value."""
    patterns = _patterns("forbidden", words)
    demand = f"Never use these words: {', '.join(patterns)}."
    score = partial(_absence, patterns)
    return Check("forbidden", demand, score, prefix_safe=True, names_words=False, reads_prose=True)


def _absence(patterns: Mapping[str, re.Pattern[str]], text: str) -> Score:
    searched = folded(text)
    uses = [use for pattern in patterns.values() for use in pattern.finditer(searched)]
    if not uses:
        return Score(1.0, passed=True)
    first = sorted(uses, key=re.Match.start)[:MOST_FAULTS]
    starts = before_folding(text, folded, [use.start() for use in first])
    faults = [Fault(f"It must not use: {use[0]}.", at=at) for use, at in zip(first, starts, strict=True)]
    feedback = f"It must not use: {', '.join(dict.fromkeys(use[0] for use in uses))}."
    return Score(1 / (1 + len(uses)), passed=False, feedback=feedback, faults=faults)


def _patterns(name: str, words: Iterable[str]) -> dict[str, re.Pattern[str]]:
    listed = list(words) if is_listing(words) else []
    if not listed or not all(isinstance(word, str) and word.strip() for word in listed):
        raise InputError(f'{name} needs a list of words, such as ["dog", "catch"], not {words!r}')
    distinct = {folded(word.strip()): word.strip() for word in listed}.values()
    return {word: keyword_pattern(word) for word in distinct}
