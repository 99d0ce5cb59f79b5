"""Instructions about words, letters, case and length."""

import re
from collections.abc import Callable
from functools import partial

from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.checks.lengths import Bounds, sentence_starts
from hybrid_icfa.scorers.checks.offsets import before_lowering, match_starts
from hybrid_icfa.scorers.checks.verdicts import MOST_FAULTS, failure, relocated
from hybrid_icfa.scorers.checks.words import word_starts
from hybrid_icfa.scorers.ifeval.languages import written_in
from hybrid_icfa.scorers.ifeval.verdicts import all_of, share
from hybrid_icfa.values import Fault, Score

_WORD = re.compile(r"\w+(?:['’.-]\w+)*")


def existence(text: str, *, keywords: list[str]) -> Score:
    missing = [word for word in keywords if not _uses(word, text)]
    demand = f"It must include the words: {', '.join(missing)}."
    return share(1 - len(missing) / len(keywords), demand, missing=missing)


def frequency(text: str, *, keyword: str, frequency: int, relation: str) -> Score:
    bounds, uses = _bounds(relation, frequency), _uses(keyword, text)
    score = bounds.score(text, uses, f'uses of the word "{keyword}"')
    return failure(score.value, str(score.feedback), missing=[keyword]) if len(uses) < bounds.low else score


def forbidden_words(text: str, *, forbidden_words: list[str]) -> Score:
    starts = {word: _uses(word, text, ending=r"(?![^\W_])") for word in forbidden_words}
    uses = sorted((start, word) for word in starts for start in starts[word])
    if not uses:
        return Score(1.0, passed=True)
    used = ", ".join(word for word in starts if starts[word])
    faults = [Fault(f"It must not use: {word}.", at=start) for start, word in uses[:MOST_FAULTS]]
    return Score(1 / (1 + len(uses)), passed=False, feedback=f"It must not use: {used}.", faults=faults)


def letter_frequency(text: str, *, letter: str, let_frequency: int, let_relation: str) -> Score:
    lowered = text.lower()
    starts = match_starts(re.escape(letter.lower()), lowered)
    score = _bounds(let_relation, let_frequency).score(lowered, starts, f'uses of the character "{letter}"')
    return relocated(score, partial(before_lowering, text))


def number_words(text: str, *, num_words: int, relation: str) -> Score:
    return _bounds(relation, num_words).score(text, word_starts(text), "words")


def number_sentences(text: str, *, num_sentences: int, relation: str) -> Score:
    return _bounds(relation, num_sentences).score(text, sentence_starts(text), "sentences")


def capital_word_frequency(text: str, *, capital_frequency: int, capital_relation: str) -> Score:
    starts = [word.start() for word in _WORD.finditer(text) if word[0].isupper()]
    return _bounds(capital_relation, capital_frequency).score(text, starts, "words in ALL CAPITALS")


def english_capital(text: str) -> Score:
    return _english_in_one_case(text, str.isupper, str.islower, "It must be in CAPITAL LETTERS only.")


def english_lowercase(text: str) -> Score:
    return _english_in_one_case(text, str.islower, str.isupper, "It must be in lowercase letters only.")


def response_language(text: str, *, language: str) -> Score:
    return written_in(text, language)


def no_comma(text: str) -> Score:
    commas = match_starts(",", text)
    faults = [Fault("It must not contain any comma.", at=at) for at in commas[:MOST_FAULTS]]
    return Score(1 / (1 + len(commas)), passed=not commas, faults=faults)


def _english_in_one_case(
    text: str, is_right: Callable[[str], bool], is_wrong: Callable[[str], bool], demand: str
) -> Score:
    right, wrong = sum(map(is_right, text)), sum(map(is_wrong, text))
    at = text.index(next(filter(is_wrong, text))) if wrong else None
    return all_of(share(right / (right + wrong or 1), demand, at=at), written_in(text, "en"))


def _uses(word: str, text: str, ending: str = "") -> list[int]:
    """A word that is asked for may take an ending, as "dogs" does; the "dog" in "hotdog" is none."""
    return match_starts(rf"(?i)(?<![^\W_]){re.escape(word.strip())}{ending}", text)


def _bounds(relation: str, count: int) -> Bounds:
    if relation not in ("at least", "less than"):
        raise InputError(f'a relation must be "at least" or "less than", not {relation!r}')
    return Bounds(low=count) if relation == "at least" else Bounds(high=count - 1)
