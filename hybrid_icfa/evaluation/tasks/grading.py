"""Graders for keyword problems and for problems with one right answer."""

import math
import re
from collections.abc import Callable, Iterable

from hybrid_icfa import answers
from hybrid_icfa.errors import InputError, is_listing
from hybrid_icfa.evaluation.tasks.guards import final_part, likeliest_lines, prose, without_echo
from hybrid_icfa.scorers.checks.keywords import keywords
from hybrid_icfa.scorers.checks.words import folded
from hybrid_icfa.scorers.readability import is_word_list

Grader = Callable[[str], bool]

_NUMERAL = re.compile(
    r"[-−+]?[$€£]?-?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+|/\d+)? ?%?"
    r"|-?\\[dt]?frac\{-?\d+\}\{\d+\}"
)
_LETTER = re.compile(r"\(?([A-Ja-j])[.)]?")
_DECORATION = re.compile(r"""\\text(?:bf)?\{([^{}]*)\}|[*`"“”$]""")
_IS = r"(?:is|are|was|were)"


def keyword_grader(prompt: str, words: Iterable[str]) -> Grader:
    """Right if the text uses every word. Naming one in a list, a lead-in or an echo is not using it."""
    listed = list(words) if is_listing(words) else words
    uses_all = keywords(listed)

    def grade(text: str) -> bool:
        used = without_echo(prompt, prose(text))
        return bool(uses_all(used).passed) and not is_word_list(used, listed)

    return grade


def answer_grader(prompt: str, gold: str) -> Grader:
    """Right if the final answer is `gold`: a number by value, an option by letter, else as plain text."""
    gold = gold.strip()
    if not gold:
        raise InputError("the answer is empty")
    is_gold = _comparison(gold)
    return lambda text: text.strip() == gold or is_gold(without_echo(prompt, text))


def _comparison(gold: str) -> Grader:
    if _NUMERAL.fullmatch(gold) and (value := answers.number(gold)) is not None:
        return lambda text: _same_number(answers.number(text), value)
    if letter := _LETTER.fullmatch(gold):
        return lambda text: answers.choice(text) == letter[1].upper()
    return lambda text: _states(text, gold)


def _same_number(given: float | None, gold: float) -> bool:
    if isinstance(given, int) and isinstance(gold, int):
        return given == gold
    return given is not None and math.isclose(given, gold, rel_tol=1e-9)


def _states(text: str, gold: str) -> bool:
    """Merely holding `gold` is not enough, or a list of all the options would be right."""
    text = answers.boxed(text) or re.sub(r"(?i)\banswer is\b(?!:)", "answer:", text)
    wanted = re.escape(_plain(gold) or gold)
    sentence = rf"(?:.*\b{_IS}:? |it's )?(?:an? |the )?{wanted}(?:\. .*|,? because .*)?"
    sentence += rf"|{wanted} {_IS} (?!not\b|wrong\b|incorrect\b).*"
    if _plain(gold) in ("yes", "no", "true", "false"):
        sentence += rf"|{wanted}[,.!:;] (?!(?:or )?(?:yes|no|true|false)\b(?! \w)).*"
    return any(
        re.fullmatch(sentence, _plain(part)) for part in (final_part(text), *likeliest_lines(text)[:1])
    )


def _plain(text: str) -> str:
    words = _DECORATION.sub(r"\1", folded(text)).split()
    return re.sub(r"^(?:an?|the) ", "", " ".join(words).strip(" .!?,:'_"))
