"""Checks the arithmetic that a worked solution shows."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, pairwise
from typing import NamedTuple

from hybrid_icfa.scorers.checks import Check
from hybrid_icfa.scorers.checks.expressions import Amount, evaluate
from hybrid_icfa.scorers.checks.verdicts import MOST_FAULTS
from hybrid_icfa.values import Fault, Score

_LONGEST_SIDE = 200
_MOST_NAMED = 3
_FLOAT_NOISE = Fraction(1, 10**14)  # a calculator's 0.30000000000000004
_ANNOTATION = re.compile(r"<<([^<>\n]*)>>")  # GSM8K's calculator notes, which models have learned
_SIGN = re.compile(rf"=(?:[ \t]|{_ANNOTATION.pattern})*+")  # and all up to the result
_NOTE_OR_SIGN = re.compile(rf"{_ANNOTATION.pattern}|(?P<sign>{_SIGN.pattern})")
_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"(?<=\d) ?\\[dt]?frac", "_"),  # a mixed number or a product: unsure
        (r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"(\1/\2)"),
        (r"\\[dt]?frac\{([^{}]{1,60})\}\{([^{}]{1,60})\}", r"((\1)/(\2))"),
        (r"\\times|\\cdot(?!s)|[×·]|(?<=[\d)%]) ?[xX](?= ?[$(]?\.?\d)", " * "),
        (r"\\div|÷", " / "),
        (r"[−–]", "-"),
        (r"\^\{(-?\d+)\}", r"^(\1)"),
        (r"(?<=[\d)])(?:\*\*| \*\* )(?=[\d(])", "^"),
        (r"\\[()\[\]]|\$\$", "; "),
        (r"\*\*|\\left|\\right|\\[,!]|\\?[$€£]|\\(?=%)|&(?==)", ""),
        (r"(?<=\d)(?:,|\{,\})(?=\d{3}(?!\d))", ""),
        (r"^[ \t]*(?:[-*+]|\d+[.)]) (?=[\d(])", ""),
    ]
]
_MARKUP = re.compile(r"[^%]+[-+] ?[\d.]+%")  # "80 - 25%" takes a share of the 80
_RUN = re.compile(r"(?:[-+*/^()%\d \t]|\.(?=\d))*")
_RUN_BACKWARDS = re.compile(r"(?:[-+*/^()%\d \t]|(?<=\d)\.)*")
# What may stand before a sum and after its result, without being part of either.
_BEFORE = re.compile(r"(?:^|[=;]|[,.:!?] |(?<![\\\w])(?P<word>[A-Za-z'’]{2,}) )[ \t]*$")
_AFTER = re.compile(r"$|[=;]|[.,!?:](?:\s|$)|(?P<word>[A-Za-z]{2,})")
_ARITHMETIC_WORDS = re.compile(
    "of|times|plus|minus|by|over|and|from|than|less|twice|half|mod|modulo|sin|cos|tan|log|ln|sqrt|root"
    "|hundreds?|thousands?|millions?|billions?|dozens?|remainder|with|squared|cubed|divided|multiplied"
    "|percent",
    re.IGNORECASE,
)


class _Claim(NamedTuple):
    sum: Amount
    stated: Amount


def arithmetic() -> Check:
    """Passes if no equation between plain numbers, such as `3 * 4 = 13`, is false.

    The value is the share that hold. What it cannot be sure of, such as algebra, it leaves alone.
    """
    return Check("arithmetic", "", _soundness, prefix_safe=True, names_words=False)


def _soundness(text: str) -> Score:
    claims: dict[_Claim, int] = {}
    for claim, at in _claims(text):
        claims[claim] = min(at, claims.get(claim, at))
    wrong = {
        claim: f"{claim.sum.text} is {_shown(claim.sum.value)}, not {claim.stated.text}"
        for claim in claims
        if not _holds(claim)
    }
    if not wrong:
        return Score(1.0, passed=True)
    first = sorted(wrong, key=claims.__getitem__)[:MOST_FAULTS]
    faults = [Fault(f"{wrong[claim]}.", at=claims[claim]) for claim in first]
    feedback = f"Mind the arithmetic: {'; '.join(islice(wrong.values(), _MOST_NAMED))}."
    return Score(1 - len(wrong) / len(claims), passed=False, feedback=feedback, faults=faults)


def _claims(text: str) -> Iterator[tuple[_Claim, int]]:
    """Each with the offset of its result. A model that is stuck repeats itself, so repeats are read once."""
    for line, results in _lines(text).items():
        for spelling, plain in _SPELLINGS:  # none adds or drops an "="
            line = spelling.sub(plain, line)
        equations: dict[tuple[str, str], int] = {}
        for sides, at in zip(pairwise(line.split("=")), results, strict=True):
            equations.setdefault(sides, at)
        for (before, after), at in equations.items():
            left, right = _sum_ending(before), _result_starting(after)
            if left and right and left.is_sum and not _MARKUP.fullmatch(left.text):
                yield _Claim(left, right), at


def _lines(text: str) -> dict[str, list[int]]:
    """Each line and calculator note that has an "=", and where in the text its results first stand."""
    results = (found.end() for found in _NOTE_OR_SIGN.finditer(text) if found["sign"])
    plain = [
        (line, list(islice(results, line.count("=")))) for line in _ANNOTATION.sub("", text).splitlines()
    ]
    notes = [
        (note[1], [sign.end() for sign in _SIGN.finditer(text, *note.span(1))])
        for note in _ANNOTATION.finditer(text)
    ]
    lines: dict[str, list[int]] = {}
    for line, offsets in plain + notes:
        if offsets:
            lines[line] = min(offsets, lines.get(line, offsets))
    return lines


def _sum_ending(text: str) -> Amount | None:
    run = _RUN_BACKWARDS.match(text[: -_LONGEST_SIDE - 1 : -1])[0][::-1].lstrip()  # type: ignore[index]
    context = _BEFORE.search(text[: len(text) - len(run)][-40:])
    # After a word, a sign may well be an operation on the quantity that the word ends: "3 cats - 1 + 2".
    if not context or (context["word"] and run.startswith(("-", "+", "("))):
        return None
    return None if _ARITHMETIC_WORDS.fullmatch(context["word"] or "") else evaluate(run)


def _result_starting(text: str) -> Amount | None:
    run = _RUN.match(text[:_LONGEST_SIDE])[0]  # type: ignore[index]
    rest = text[len(run) :]
    context = _AFTER.match(rest)
    if not context or _ARITHMETIC_WORDS.fullmatch(context["word"] or ""):
        return None
    if context["word"] and re.match(r"[A-Za-z/ ]{,40}[-+*/] ?[\d(]", rest):  # "= 2 cats + 3 dogs"
        return None
    return evaluate(run)


def _holds(claim: _Claim) -> bool:
    """Allows for rounding either way in the last digit shown, and for a share given as a percentage."""
    value = claim.sum.value
    values = [value, value * 100, value / 100] if "%" in claim.sum.text + claim.stated.text else [value]
    stated = [claim.stated]
    # A running total goes on from its result, as in "3 * 2 = 6 + 1 = 7".
    if (first := re.match(r"[\d.]+(?= ?[-+*/])", claim.stated.text)) and (result := evaluate(first[0])):
        stated.append(result)
    return any(_is_about(value, amount) for value in values for amount in stated)


def _is_about(value: Fraction, stated: Amount) -> bool:
    miss = abs(value - stated.value)
    return miss < stated.step or miss <= abs(value) * _FLOAT_NOISE


def _shown(value: Fraction) -> str:
    return str(value) if value.denominator == 1 else f"{float(value):.10g}"
