"""Works out a plain arithmetic expression exactly. It is parsed, and never run."""

import ast
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

_MOST_BITS = 500
_NUMBER = re.compile(r"\d*\.?\d+")
_OPERATIONS: dict[type[ast.operator], Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Amount(NamedTuple):
    """`step` is the worth of a lone number's last digit, and 0 for anything longer."""

    text: str
    value: Fraction
    step: Fraction

    @property
    def is_sum(self) -> bool:
        return not self.step


def evaluate(text: str) -> Amount | None:
    """`None` for what is no expression of numbers, + - * / ^ % and brackets, or is too large."""
    text = " ".join(text.split())
    # Numbers become strings, which keeps 0.1 exact. A fraction binds tightly, as in "6 / 1/2".
    source = _NUMBER.sub(r"('\g<0>')", text).replace("^", "**")
    source = re.sub(r"\('[\d.]+'\)%", r"(\g<0>/'100')", source).replace("%", "")
    source = re.sub(r"(?<=/ )\('\d+'\)/\('\d+'\)", r"(\g<0>)", source)
    source = re.sub(r"(?<=\))(?=\()", "*", source)
    try:
        value = _value(ast.parse(source, mode="eval").body)
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
        return None
    lone = re.fullmatch(r"-?\d*(?:\.(\d+))?(%?)", text)
    step = Fraction(1, 10 ** len(lone[1] or "") * (100 if lone[2] else 1)) if lone else Fraction(0)
    return Amount(text, value, step)


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(str(digits)):
            value = Fraction(digits)
        case ast.UnaryOp(ast.USub(), operand):
            value = -_value(operand)
        case ast.BinOp(left, ast.Pow(), right):
            base, power = _value(left), _value(right)
            if power.denominator != 1 or abs(power) > _MOST_BITS:
                raise ValueError("no small whole power")
            value = base ** int(power)
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATIONS:
            value = _OPERATIONS[type(operation)](_value(left), _value(right))
        case _:
            raise ValueError("no arithmetic")
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > _MOST_BITS:
        raise OverflowError
    return value
