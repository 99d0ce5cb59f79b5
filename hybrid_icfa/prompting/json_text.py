"""Finds JSON objects in what a model wrote."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import json_repair

_OPENING = re.compile(r"""\{\s*["'][^"'\n]{1,40}["']\s*:""")
_LONGEST_REPAIR = 20_000  # repair takes quadratic time on some inputs
_MOST_OBJECTS = 50


class Found(NamedTuple):
    fields: dict[str, Any]
    start: int
    end: int


def json_objects(text: str) -> Iterator[Found]:
    """The outermost objects in order, with lower-case keys. Only what fails to parse is repaired."""
    end = 0
    for _ in range(_MOST_OBJECTS):
        opening = _OPENING.search(text, end)
        if not opening:
            return
        value, end = _read(text, opening.start())
        if isinstance(value, dict):
            yield Found({key.lower(): field for key, field in value.items()}, opening.start(), end)


def _read(text: str, start: int) -> tuple[object, int]:
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        last_brace = text.rfind("}", start)
        end = len(text) if last_brace < 0 else last_brace + 1
    try:
        return (json_repair.loads(text[start:end]) if end - start <= _LONGEST_REPAIR else None), end
    except (ValueError, RecursionError):
        return None, end
