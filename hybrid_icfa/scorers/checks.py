"""Checks that give partial credit, and feedback that a model can act on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hybrid_icfa.errors import InputError, require_count
from hybrid_icfa.scorers.words import count_words, folded, keyword_pattern
from hybrid_icfa.values import Score


@dataclass(frozen=True)
class Check:
    """A scorer that can also tell the model what it demands, before the first attempt."""

    name: str
    requirement: str
    score: Callable[[str], Score]

    def __call__(self, text: str) -> Score:
        return self.score(text)


def keywords(words: Iterable[str]) -> Check:
    """Passes if every word or phrase is there, whole, in any case and any English inflection.

    The value is the share that is there.
    """
    listed = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else []
    if not listed or not all(isinstance(word, str) and word.strip() for word in listed):
        raise InputError(f'keywords needs a list of words, such as ["dog", "catch"], not {words!r}')
    distinct = {folded(word.strip()): word.strip() for word in listed}.values()
    patterns = {word: keyword_pattern(word) for word in distinct}

    def score(text: str) -> Score:
        searched = folded(text)
        missing = [word for word, pattern in patterns.items() if not pattern.search(searched)]
        feedback = f"It must also use: {', '.join(missing)}." if missing else None
        return Score(1 - len(missing) / len(patterns), passed=not missing, feedback=feedback)

    return Check("keywords", f"Use all of these words: {', '.join(patterns)}.", score)


def max_words(n: int) -> Check:
    """Passes with at most `n` words. A longer text gets `n` over its length."""
    require_count("max_words", n)

    def score(text: str) -> Score:
        count = count_words(text)
        if count <= n:
            return Score(1.0, passed=True)
        return Score(n / count, passed=False, feedback=f"It has {count} words; shorten it to {n} or fewer.")

    return Check("max_words", f"Use at most {n} words.", score)
