"""`game24`: make 24 from four numbers."""

import ast
import operator
import re
from collections import Counter
from fractions import Fraction
from functools import partial
from pathlib import Path

from hybrid_icfa.evaluation.problems import Problem
from hybrid_icfa.evaluation.tasks.checking import checked_problem, task_check, verdict
from hybrid_icfa.evaluation.tasks.guards import likeliest_lines
from hybrid_icfa.evaluation.tasks.kinds import Public, render
from hybrid_icfa.evaluation.tasks.sources import read_csv
from hybrid_icfa.values import Score

Numbers = tuple[int, ...]

_TARGET = 24
_DEEPEST_FRACTION = 3
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_SPELLINGS = {
    r"\\left|\\right|\\[,;! ()\[\]]|(?<![\d)])\*\*|\*\*(?![\d(])|^ *(?:\d+[.)]|[-*]) (?=[\d(])": "",
    r"\\times|\\cdot|[×·]|(?<=[\d)]) ?x ?(?=[\d(])": "*",
    r"\\div|÷": "/",
    r"[−–]": "-",
    r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}": r"((\1)/(\2))",
    r"\[": "(",
    r"\]": ")",
    r"(?<=[\d)])\(|(?<=\)) \(": "*(",
}
# It takes in the operators that the game forbids too, so that no allowed part is read in the whole's place.
_EXPRESSION = re.compile(r"-?[\d(](?:[\d()+\-*/^!% ]|\.(?=\d))*")


def read_expression(text: str) -> str | None:
    """The calculation that the reply gives as its answer."""
    text = "\n".join(likeliest_lines(text))
    for spelling, plain in _SPELLINGS.items():
        for _ in range(_DEEPEST_FRACTION):
            text = re.sub(spelling, plain, text, flags=re.MULTILINE)
    # "(1 + 2) * 8 = 3 * 8 = 24" answers with its first side.
    for line in text.splitlines():
        sides = [side[0].rstrip(" (!") for side in _EXPRESSION.finditer(line)]
        if calculations := [side for side in sides if re.match(r"\D*\d[^-+*/]*[-+*/]\D*\d", side)]:
            return max(reversed(calculations), key=lambda side: len(re.findall(r"\d+", side)))
    return None


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(int(number)):
            return Fraction(number)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return Fraction(_OPERATORS[type(op)](_value(left), _value(right)))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
    raise SyntaxError("not arithmetic")


def _score(numbers: Numbers, text: str) -> Score:
    expression = read_expression(text)
    if expression is None:
        return verdict("It must end with one expression.")
    wanted, used = Counter(map(str, numbers)), Counter[str](re.findall(r"[\d.]+", expression))
    if used != wanted:
        overlap = (used & wanted).total() / (used | wanted).total()
        return verdict(f"It must use each of {', '.join(map(str, numbers))} exactly once.", overlap / 2)
    try:
        value = _value(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ZeroDivisionError, RecursionError, MemoryError):
        return verdict("It must be a valid expression with only + - * / and brackets.", 0.5)
    if value != _TARGET:
        closeness = 1 / (1 + abs(float(value) - _TARGET) / _TARGET)
        return verdict(f"It must equal {_TARGET}, and {expression} is {value}.", 0.5 + 0.4 * closeness)
    return verdict(None)


def pose(problem_id: str, numbers: Numbers) -> Problem:
    check = task_check("expression", partial(_score, numbers))
    return checked_problem(problem_id, render("game24", numbers=numbers), [check])


def read_puzzles(data_dir: Path | None) -> list[Numbers]:
    return [tuple(map(int, row["Puzzles"].split())) for row in read_csv("game24/24.csv", data_dir)]


GAME24 = Public(read_puzzles, pose)
