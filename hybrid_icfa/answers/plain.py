"""Reads a number, a box or an option from the text of an answer."""

import re
from fractions import Fraction

from hybrid_icfa.models.protocol import without_thinking

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,20}(?!\d)|\d{1,60})(?:\.\d{1,60})?|\.\d{1,60}"
_NUMBER = re.compile(
    # A hyphen straight after a word or a bracket is a dash or a subtraction, not a sign.
    r"(?P<minus>(?<![\w)])-[$€£]?)?"
    r"(?:(?<![\w.])(?P<whole>\d{1,60}) (?=\d{1,2}/\d))?"
    rf"(?<![\d.^A-Za-z_])(?P<digits>(?:{_DIGITS})(?:[eE][-+]?\d{{1,2}})?)(?!\d)"
    r"(?:/(?P<divisor>[1-9]\d{0,60})(?!\.?\d))?"
)
_LATEX_FRACTION = re.compile(r"(?:(\d) ?)?\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_SHORT_FRACTION = re.compile(r"(\\[dt]?frac) ?(\d)(\d)")
_THIN_SPACE = re.compile(r"\\[,!]|(?<=\d)[\u2009\u202f](?=\d{3}(?!\d))")
_DASH_AS_SIGN = re.compile(r"(?<![^\s(=$*])–(?=\$?\d)")
_EXPRESSION = re.compile(r"\\(?:sqrt|pi|[dt]?frac)(?![a-z])|\d\^\{?-?\d")
_ANSWER_LABEL = re.compile(
    r"^####(?= *[-$]*[\d.,/]+ *$)|\b(?:answer|(?:correct|best) (?:option|choice|one))"
    r"[*_]{0,2} ?(?:is\b(?! not\b)[*_]{0,2}:?|:|=)|^[#*_ ]*final answer[*_]*$",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING = re.compile(r"(?:[\s*_]|\$\$|\\[\[(])*")
_ASIDE = re.compile(r"\n|\. |, as | \((?=[a-z])|\b(?:since|because|where|when)\b")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile(r"\\.|[{}]")
# "A" and "I" are also words, so before a lower-case word that is no connective they do not count.
_OPTION = re.compile(
    r"""[$"'\[]?(?:(?i:option|choice) )?(?:\\text(?:bf)?\{)?"""
    r"(?:\(?([A-Ja-j])\)|([a-j])(?=[\s*.]*$)"
    r"|(?![AI] (?!because|since|which|(?:as|is)\b)[a-z])([A-J])(?![\w-]|['’]\w))"
    r"(?![*_]{0,2} ?(?:or|and|/|,) ?\(?(?!I [a-z])[A-J]\b)"
)
_MENTION = re.compile(
    r"(?:^[ *_]*([A-J])(?:[.):]|[ *_]*$)|(?<!\w)\(([A-J])\)"
    r"|\b[Oo]ption ([A-J])\b|\b([A-J])(?= is (?:correct|right)))"
    r"(?! is (?:wrong|incorrect|not))",
    re.MULTILINE,
)


def number(text: str) -> int | float | None:
    """The boxed number, else the one stated as the answer, else the last. `$1,400.00` gives 1400."""
    text = without_thinking(text)
    box = boxed(text)
    if box is not None:
        value = box.rpartition("=")[2]
        return _plain_number(value) if len(_numbers(value)) == 1 else None
    for stated in stated_answers(text):
        value = _ASIDE.split(stated, maxsplit=1)[0].rpartition("=")[2]
        if _numbers(value):
            return _plain_number(value)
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
    for stated in (boxed(text) or "", *stated_answers(text)):
        if option := _OPTION.match(stated):
            return "".join(option.groups("")).upper()
    named = {"".join(groups) for groups in _MENTION.findall(text)}
    if re.fullmatch(r"\(?[a-j][.)]?", text):
        named.add(text.strip("().").upper())
    return named.pop() if len(named) == 1 else None


def stated_answers(text: str) -> list[str]:
    """What follows each "the answer is" or "Answer:", latest first."""
    return [_OPENING.sub("", stated, count=1) for stated in _ANSWER_LABEL.split(text)[:0:-1]]


def _plain_number(value: str) -> int | float | None:
    r"""The first number, unless it is part of an expression such as 2\sqrt{3}."""
    return None if _EXPRESSION.search(_plain(value)) else _numbers(value)[0]


def _plain(text: str) -> str:
    text = text.replace("−", "-").replace("{,}", ",").replace("\\$", "$")
    text = _DASH_AS_SIGN.sub("-", _THIN_SPACE.sub("", text))
    text = _SHORT_FRACTION.sub(r"\1{\2}{\3}", text)
    return _LATEX_FRACTION.sub(lambda match: f"{match[1] or ''} {match[2]}/{match[3]}".lstrip(), text)


def _numbers(text: str) -> list[int | float]:
    return [_value(match) for match in _NUMBER.finditer(_plain(text))]


def _value(match: re.Match[str]) -> int | float:
    size = int(match["whole"] or 0) + Fraction(match["digits"].replace(",", "")) / int(match["divisor"] or 1)
    value = -size if match["minus"] else size
    return int(value) if value.denominator == 1 else float(value)
