"""What the tasks that fill a pydantic model from a text share.

Each problem has a model of its own, whose validators hold the text. Its JSON schema has only keys and types,
so that any server can enforce it.
"""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, create_model
from pydantic_core import PydanticCustomError

from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.checks.json_schema import JsonCheck, json_schema
from hybrid_icfa.scorers.checks.words import folded

Span = tuple[int, int]


def model_of(name: str, fields: dict[str, Any], **validators: Any) -> type[BaseModel]:
    """A model that requires each of these keys, and allows no other."""
    required: dict[str, Any] = {key: (kind, ...) for key, kind in fields.items()}
    return create_model(name, __config__=ConfigDict(extra="forbid"), __validators__=validators, **required)


def require(condition: object, demand: str) -> None:
    """For a validator. Pydantic would put "Value error, " before the message of a `ValueError`."""
    if not condition:
        raise PydanticCustomError("value_error", "{demand}", {"demand": demand})


def plain(text: str) -> str:
    return " ".join(folded(text).split())


def spans(text: str, value: str) -> list[Span]:
    """Where `plain(text)` holds the value as whole words. A part of "555-0134" or of "9.50" is none."""
    wanted = plain(value)
    whole = rf"(?<!\w)(?<!\d[-.])(?<!\w-(?=\d)){re.escape(wanted)}(?!\w)(?![-.]\d)"
    return [found.span() for found in re.finditer(whole, plain(text))] if wanted else []


def given_object(check: JsonCheck, text: str) -> dict[str, Any]:
    """The object that a user would get from a reply: one that passes, or else its last. Empty if none."""
    try:
        given: dict[str, Any] = check.extract(text).model_dump()
    except InputError:
        try:
            given = json_schema({"type": "object"}).extract(text)
        except InputError:
            return {}
    return given
