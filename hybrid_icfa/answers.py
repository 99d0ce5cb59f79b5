"""Readers of a text's final answer. Pass one as `answer=` to make the output a weighted vote."""

import re
from fractions import Fraction

from hybrid_icfa.models.protocol import without_thinking

__all__ = ["boxed", "choice", "number"]

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,20}(?!\d)|\d{1,60})(?:\.\d{1,60})?|\.\d{1,60}"
_NUMBER = re.compile(
    # A hyphen straight after a word or a bracket is a dash or a subtraction, not a sign.
    r"(?P<minus>(?<![\w)])-[$€£]?)?"
    r"(?:(?<![\w.])(?P<whole>\d{1,60}) (?=\d{1,2}/\d))?"
    rf"(?<![\d.^A-Za-z_])(?P<digits>(?:{_DIGITS})(?:[eE][-+]?\d{{1,2}})?)(?!\d)"
    r"(?:/(?P<divisor>[1-9]\d{0,60})(?!\.?\d))?"
)
_LATEX_FRACTION = re.compile(r"(?:(\d) ?)?\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_EXPRESSION = re.compile(r"\\(?:sqrt|pi|[dt]?frac)(?![a-z])|\d\^\{?-?\d")
_ANSWER_LABEL = re.compile(r"^####|\banswer[*_]{0,2} ?(?:is\b[*_]{0,2}:?|:|=)", re.IGNORECASE | re.MULTILINE)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile(r"\\.|[{}]")
# "A" and "I" are also words, so before a lower-case word that is no connective they do not count.
_OPTION = re.compile(
    r"[\s*_$]*(?:(?i:option|choice) )?(?:\\text(?:bf)?\{)?"
    r"(?:\(([A-Ja-j])\)|([a-j])(?=[\s*.)]*$)|(?![AI] (?!because|since|as\b|is\b)[a-z])([A-J])(?![\w'’-]))"
    r"(?![*_]{0,2} ?(?:or|and|/|,) ?\(?[A-J]\b)"
)
_OPTION_LINE = re.compile(r"^[ *_]*\(?([A-J])(?:[.):]|[ *_]*$)", re.MULTILINE)


def number(text: str) -> int | float | None:
    """The boxed number, else the one stated as the answer, else the last. `$1,400.00` gives 1400."""
    text = without_thinking(text)
    box = boxed(text)
    if box is not None:
        # Anything more than one number and its unit, such as 2\sqrt{3}, is not a number that we can read.
        value = _plain(box.rpartition("=")[2])
        numbers = _numbers(value)
        return numbers[0] if len(numbers) == 1 and not _EXPRESSION.search(value) else None
    for stated in _stated_answers(text):
        if numbers := _numbers(stated.partition("\n")[0].partition(". ")[0].rpartition("=")[2]):
            return numbers[0]
    return next(reversed(_numbers(text)), None)


def boxed(text: str) -> str | None:
    r"""What the last `\boxed{...}` holds."""
    inside = _BOX.split(without_thinking(text))[1:]
    depth = 1
    for brace in _BRACE.finditer(inside[-1] if inside else ""):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return inside[-1][: brace.start()].strip() or None
    return None


def choice(text: str) -> str | None:
    """The capital letter, A to J, of the option that a multiple-choice answer picks."""
    text = without_thinking(text)
    for stated in (boxed(text) or "", *_stated_answers(text)):
        if option := _OPTION.match(stated):
            return "".join(option.groups("")).upper()
    named = {*_OPTION_LINE.findall(text), *re.findall(r"(?:\(|\b[Oo]ption )([A-J])\b(?![ '’-]\w*\))", text)}
    if re.fullmatch(r"\(?[a-j][.)]?", text):
        named.add(text.strip("().").upper())
    return named.pop() if len(named) == 1 else None


def _stated_answers(text: str) -> list[str]:
    """What follows each "the answer is" or "Answer:", latest first."""
    return [stated.lstrip() for stated in _ANSWER_LABEL.split(text)[:0:-1]]


def _plain(text: str) -> str:
    text = text.replace("−", "-").replace("{,}", ",").replace("\\$", "$")
    text = text.replace("\\,", "").replace("\\!", "")
    return _LATEX_FRACTION.sub(lambda match: f"{match[1] or ''} {match[2]}/{match[3]}".lstrip(), text)


def _numbers(text: str) -> list[int | float]:
    return [_value(match) for match in _NUMBER.finditer(_plain(text))]


def _value(match: re.Match[str]) -> int | float:
    size = int(match["whole"] or 0) + Fraction(match["digits"].replace(",", "")) / int(match["divisor"] or 1)
    value = -size if match["minus"] else size
    return int(value) if value.denominator == 1 else float(value)
