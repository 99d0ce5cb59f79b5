"""What counts as a word, and as the same word."""

import functools
import re
import unicodedata

from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.checks.offsets import match_starts

# Scripts that are written without spaces have no word boundary to ask for.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(r"(?<![^\s—])(?:[^\w\s—]|_)*+\w[^\s—]*+")
_LONGEST_KEYWORD = 1000
_PLURALS_NOT_IN_DICTIONARY = {"person": "people", "ox": "oxen", "penny": "pence"}


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def word_starts(text: str) -> list[int]:
    """Words are runs between spaces or em dashes that hold a letter or digit, so a lone bullet is none."""
    return match_starts(_WORD, text)


@functools.lru_cache(maxsize=4096)
def keyword_pattern(keyword: str) -> re.Pattern[str]:
    """Finds the keyword in `folded` text. Each word of a phrase may be inflected."""
    if len(keyword) > _LONGEST_KEYWORD:
        raise InputError(f"a keyword may have {_LONGEST_KEYWORD:,} characters, unlike {keyword!r:.40}...")
    keyword = folded(keyword)
    first, *others = (sorted(_forms(word)) for word in re.split(r"\s+|(?<=\w)-(?=\w)", keyword))
    # Looking behind only after the first letter lets the search skip to that letter, which is much faster.
    before = f"(?<!{_LETTER}.)" if re.match(_LETTER, keyword) else ""
    words = [[re.escape(form[:1]) + before + re.escape(form[1:]) for form in first]]
    words += [list(map(re.escape, forms)) for forms in others]
    phrase = r"[\s-]+".join(f"(?:{'|'.join(forms)})" for forms in words)
    after = rf"(?!{_LETTER}|'t\b)" if re.match(_LETTER, keyword[-1]) else ""  # "won't" holds no "won"
    return re.compile(phrase + after)


def _forms(word: str) -> set[str]:
    """By dictionary where possible: suffix rules alone find "car" in "caring" and miss "caught"."""
    import lemminflect  # slow to load, and only this scorer needs it

    if not word.isalpha():
        return {word}
    tables = [lemminflect.getAllInflections(word)]
    if not tables[0]:  # given in an inflected form, such as "dogs"
        lemmas = lemminflect.getAllLemmas(word)
        tables = [lemminflect.getAllInflections(lemma, kind) for kind in lemmas for lemma in lemmas[kind]]
    if not tables and len(word) > 2:  # "a" must not match "as"
        tables = [lemminflect.getAllInflectionsOOV(word, kind) for kind in ("NOUN", "VERB")]
    found = {word, *(form for table in tables for forms in table.values() for form in forms)}
    return found.union(*(pair for pair in _PLURALS_NOT_IN_DICTIONARY.items() if word in pair))
