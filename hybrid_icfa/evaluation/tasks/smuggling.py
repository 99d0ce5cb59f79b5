"""Spots a forbidden word in a disguise that `scorers.forbidden` does not see through."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

from hybrid_icfa.scorers.checks.words import folded, keyword_pattern

_WORD = re.compile(r"[^\W_]+")
_SUFFIX = re.compile(r"(?:y|ier|iest|ers?|ing|ed|ful|less|ly|ness|able|like|ish)")
_PREFIXES = ("un", "re", "pre", "non")
_SHORTEST_PART = 3
_SHORTEST_MISSPELLING = 4
_LIKENESS = 0.75
_MOST_PIECES = 12
# The dictionary lacks such words, so "many" would be a misspelt "mane", and "be an" a "bean".
_GRAMMAR = re.compile(
    r"an?|at|as|be|he|me|we|in|it|is|on|or|so|to|the|with(?:in|out)?|th(?:at|an|ey|em|eir|is|ese|ose|rough|ree)"
    r"|wh(?:at|en|ere|ich|ile|ose|om)|from|into|onto|upon|your|four|five|nine|both|each|over|near|some|such|once"
    r"|until|among|along|many|every|being|during|since|toward|doesn|\w+sel(?:f|ves)|(?:some|any|every)(?:one|thing)"
)


def words_of(text: str) -> list[str]:
    """In lower case, without accents."""
    letters = unicodedata.normalize("NFD", folded(text))
    return _WORD.findall("".join(letter for letter in letters if not unicodedata.combining(letter)))


def lemmas(word: str) -> set[str]:
    """The dictionary's base forms of a word. It has none for what is not a word."""
    import lemminflect  # slow to load

    return {lemma for forms in lemminflect.getAllLemmas(word).values() for lemma in forms}


def is_smuggled(forbidden: str, said: Sequence[str]) -> bool:
    """Whether the words hold it split, misspelt, or within another."""
    others = {word for word in said if not _GRAMMAR.fullmatch(word)}
    return _is_split(forbidden, said) or any(
        _is_within(forbidden, word) or _is_misspelt(forbidden, word) for word in others
    )


def _is_form(forbidden: str, word: str) -> bool:
    return bool(keyword_pattern(forbidden).fullmatch(word))


def _is_split(forbidden: str, said: Sequence[str]) -> bool:
    return any(
        _is_form(forbidden, "".join(said[start:end])) and not all(map(_GRAMMAR.fullmatch, said[start:end]))
        for start in range(len(said))
        for end in range(start + 1, min(len(said), start + _MOST_PIECES) + 1)
    )


def _is_within(forbidden: str, word: str) -> bool:
    """As "rain" is in "raindrop" and "rainy", and not in "train" or "grain"."""
    if forbidden in word and not lemmas(word) and len(forbidden) > _SHORTEST_PART:
        return True
    for cut in range(1, len(word)):
        head, tail = word[:cut], word[cut:]
        stems = (head, f"{head}e", head[:-1] if head[-1:] == head[-2:-1] else head)  # "icy", "sunny"
        if (forbidden in stems and _SUFFIX.fullmatch(tail)) or (head == forbidden and _is_part(tail)):
            return True
        if _is_form(forbidden, tail) and (head in _PREFIXES or _is_part(head)):
            return True
    return False


def _is_part(piece: str) -> bool:
    return len(piece) >= _SHORTEST_PART and bool(lemmas(piece))


def _is_misspelt(forbidden: str, word: str) -> bool:
    if lemmas(word):
        return False
    if word.isascii() and word.isalpha():
        return (
            len(word) >= _SHORTEST_MISSPELLING and SequenceMatcher(None, word, forbidden).ratio() >= _LIKENESS
        )
    # A digit or a foreign letter may stand for any letter, as in "c4t".
    pattern = re.sub(r"[^a-z]", ".", word)
    return bool(re.search("[a-z]", word)) and any(re.fullmatch(pattern, forbidden + s) for s in ("", "s"))
