"""Instructions about words, letters, case and length."""

import re

from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.checks.lengths import Bounds, count_sentences
from hybrid_icfa.scorers.checks.words import count_words
from hybrid_icfa.scorers.ifeval.languages import written_in
from hybrid_icfa.scorers.ifeval.verdicts import all_of, share
from hybrid_icfa.values import Score


def existence(text: str, *, keywords: list[str]) -> Score:
    missing = [word for word in keywords if not _uses(word, text)]
    return share(1 - len(missing) / len(keywords), f"It must include the words: {', '.join(missing)}.")


def frequency(text: str, *, keyword: str, frequency: int, relation: str) -> Score:
    return _bounds(relation, frequency).score(_uses(keyword, text), f'uses of the word "{keyword}"')


def forbidden_words(text: str, *, forbidden_words: list[str]) -> Score:
    uses = {word: _uses(word, text, ending=r"(?![^\W_])") for word in forbidden_words}
    used = ", ".join(word for word in uses if uses[word])
    return share(1 / (1 + sum(uses.values())), f"It must not use: {used}.")


def letter_frequency(text: str, *, letter: str, let_frequency: int, let_relation: str) -> Score:
    count = text.lower().count(letter.lower())
    return _bounds(let_relation, let_frequency).score(count, f'uses of the character "{letter}"')


def number_words(text: str, *, num_words: int, relation: str) -> Score:
    return _bounds(relation, num_words).score(count_words(text), "words")


def number_sentences(text: str, *, num_sentences: int, relation: str) -> Score:
    return _bounds(relation, num_sentences).score(count_sentences(text), "sentences")


def capital_word_frequency(text: str, *, capital_frequency: int, capital_relation: str) -> Score:
    count = sum(word.isupper() for word in re.findall(r"\w+(?:['’.-]\w+)*", text))
    return _bounds(capital_relation, capital_frequency).score(count, "words in ALL CAPITALS")


def english_capital(text: str) -> Score:
    return _english_in_one_case(text, sum(map(str.isupper, text)), "It must be in CAPITAL LETTERS only.")


def english_lowercase(text: str) -> Score:
    return _english_in_one_case(text, sum(map(str.islower, text)), "It must be in lowercase letters only.")


def response_language(text: str, *, language: str) -> Score:
    return written_in(text, language)


def no_comma(text: str) -> Score:
    return share(1 / (1 + text.count(",")), "It must not contain any comma.")


def _english_in_one_case(text: str, right: int, demand: str) -> Score:
    cased = sum(letter.isupper() or letter.islower() for letter in text)
    return all_of(share(right / (cased or 1), demand), written_in(text, "en"))


def _uses(word: str, text: str, ending: str = "") -> int:
    """A word that is asked for may take an ending, as "dogs" does; the "dog" in "hotdog" is none."""
    return len(re.findall(rf"(?<![^\W_]){re.escape(word.strip())}{ending}", text, re.IGNORECASE))


def _bounds(relation: str, count: int) -> Bounds:
    if relation not in ("at least", "less than"):
        raise InputError(f'a relation must be "at least" or "less than", not {relation!r}')
    return Bounds(low=count) if relation == "at least" else Bounds(high=count - 1)
