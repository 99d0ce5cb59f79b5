"""Checks that a text holds JSON of a given shape."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NoReturn

from pydantic import BaseModel

from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.checks import Check
from hybrid_icfa.scorers.checks.fences import fenced_blocks
from hybrid_icfa.scorers.checks.shapes import ModelShape, SchemaShape
from hybrid_icfa.values import Score

_OPENING = re.compile(r"[\[{]")
_BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\\n]|\\.)*+"?')
_MOST_TRIED = 50
_MOST_FAULTS_NAMED = 4
_UNPARSED, _WRONG_KIND = 0.1, 0.2  # the credit for broken JSON, and for JSON of the wrong type


@dataclass(frozen=True)
class JsonCheck(Check):
    shape: ModelShape | SchemaShape = field(repr=False)

    def extract(self, text: str, context: object = None) -> Any:
        """The value that passed the check, without any fence or prose: parsed JSON, or a model instance."""
        score, source = _best(self.shape, text, context)
        if not score.passed:
            raise InputError(f"the text holds no JSON that fits. {score.feedback}")
        return self.shape.load(source, context)

    def bare(self, text: str) -> str:
        """The JSON that passed, as the model spelled it: parsing and writing it again would round numbers."""
        score, source = _best(self.shape, text)
        return source.strip() if score.passed else text


@dataclass(frozen=True)
class _Fit:
    shape: ModelShape | SchemaShape

    def __call__(self, text: str, context: object = None) -> Score:
        return _best(self.shape, text, context)[0]


def json_schema(schema: Mapping[str, Any] | type[BaseModel], requirement: str | None = None) -> JsonCheck:
    """Passes if the text is, or holds, JSON that fits. `result.parsed` then holds the value.

    Args:
        schema: A JSON schema or a pydantic model.
        requirement: What the model is told. By default it is shown the schema.
    """
    if not isinstance(requirement, str | None):
        raise InputError(f"a requirement must be text, not {requirement!r}")
    shape: ModelShape | SchemaShape
    if isinstance(schema, Mapping):
        shape = SchemaShape.of(schema)
    elif isinstance(schema, type) and issubclass(schema, BaseModel):
        shape = ModelShape.of(schema)
    else:
        raise InputError(f"json_schema needs a schema as a dict, or a pydantic model, not {schema!r:.200}")
    if requirement is None:
        shown = json.dumps(shape.schema, ensure_ascii=False)
        requirement = f"Reply with JSON that fits this schema, and not with the schema itself: {shown}"
    is_pure = isinstance(shape, SchemaShape)  # a model's validators are the user's code
    return JsonCheck(
        "json_schema", requirement, _Fit(shape), shape, prefix_safe=is_pure, names_words=False, timed=True
    )


def parse_json(source: str) -> Any:
    """As the standard has it, so that any reader takes what passes: no NaN, and no repair."""
    try:
        return json.loads(source, parse_constant=_refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not allowed")


def _best(shape: ModelShape | SchemaShape, text: str, context: object = None) -> tuple[Score, str]:
    """Of equally good attempts, the last is the model's final word."""
    tried = [(_score(shape, source, context), source) for source in islice(_sources(text), _MOST_TRIED)]
    return max(reversed(tried), key=lambda attempt: attempt[0].value)


def _sources(text: str) -> Iterator[str]:
    yield text.strip()
    yield from (block.body for block in fenced_blocks(text))
    yield from _bracketed(text)


def _bracketed(text: str) -> Iterator[str]:
    """Only the outermost spans, since a sound part of a broken value is not the answer."""
    position = 0
    while opening := _OPENING.search(text, position):
        depth, position = 0, len(text)
        for token in _BRACKET_OR_STRING.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 0:
                position = token.end()
                break
        yield text[opening.start() : position]


def _score(shape: ModelShape | SchemaShape, source: str, context: object) -> Score:
    try:
        value = parse_json(source)
    except ValueError as error:
        if not source.lstrip().startswith(("{", "[")):
            return Score(0.0, passed=False, feedback="It must be JSON.")
        return Score(_UNPARSED, passed=False, feedback=f"It must be valid JSON ({_syntax_fault(error)}).")
    if value == shape.schema and value:
        return Score(
            _UNPARSED, passed=False, feedback="It must be data that fits the schema, not the schema."
        )
    faults = shape.faults(source, value, context)
    if not faults:
        return Score(1.0, passed=True)
    wrong_kind = any(fault.wrong_kind for fault in faults)
    credit = _WRONG_KIND + (0 if wrong_kind else (1 - _WRONG_KIND) / (1 + len(faults)))
    named = "; ".join(map(str, faults[:_MOST_FAULTS_NAMED]))
    return Score(credit, passed=False, feedback=f"The JSON must avoid these errors: {named}.")


def _syntax_fault(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    before = " ".join(error.doc[max(error.pos - 30, 0) : error.pos].split())
    return f"{error.msg.removesuffix(' at')} after `{before}`"
