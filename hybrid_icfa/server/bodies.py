"""Reads a request's body. A field that is not listed is refused, since an upstream might run or fetch it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import from_json

from hybrid_icfa.server.api_errors import ApiError

Json = dict[str, Any]

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_MOST_VALUES = 100_000  # validating millions of tiny ones would hold up every other request


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: object) -> object:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class Echoed(Fields):
    """A message. Clients send an assistant's back whole, with whatever its server had added."""

    @model_validator(mode="before")
    @classmethod
    def _without_additions(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("role") == "assistant":
            return {name: value for name, value in given.items() if name in cls.model_fields}
        return given


Shape = TypeVar("Shape", bound=Fields)


def read_json(body: bytes) -> Json:
    try:
        value = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise ApiError(f"The body is not valid JSON: {error}.", "invalid_json") from None
    if not isinstance(value, dict):
        raise ApiError("The body must be a JSON object.", "invalid_json")
    if len(list(islice(_values(value), _MOST_VALUES + 1))) > _MOST_VALUES:
        raise ApiError(f"The body holds over {_MOST_VALUES:,} JSON values.", "request_too_large", status=413)
    return value


def validated(shape: type[Shape], body: Json) -> Shape:
    try:
        return shape.model_validate(body)
    except ValidationError as error:
        # Of a union's complaints, the deepest is about the member that the client meant.
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))
    param = ".".join(_path(body, fault["loc"], is_missing=fault["type"] == "missing"))[:200]
    if fault["type"] == "extra_forbidden":
        raise ApiError(f"The proxy does not take the parameter {param}.", "unknown_parameter", param=param)
    code = "missing_required_parameter" if fault["type"] == "missing" else "invalid_value"
    raise ApiError(f"{param}: {fault['msg'].removeprefix('Value error, '):.400}.", code, param=param)


def _path(value: Any, steps: tuple[int | str, ...], *, is_missing: bool) -> Iterator[str]:
    """Without the steps that pydantic adds for the members of a union."""
    for step in steps[:-1] if is_missing else steps:
        if step in value if isinstance(value, dict) else isinstance(step, int):
            value = value[step]
            yield str(step)
    if is_missing:
        yield str(steps[-1])


def without_outside_references(schema: Json) -> Json:
    """Nothing here would fetch one, but the upstream might."""
    for part in _values(schema):
        for target in map(part.get, _REFERENCES) if isinstance(part, dict) else ():
            if isinstance(target, str) and not target.startswith("#"):
                raise ValueError(f"the $ref {target!r:.100} is not in the schema, and nothing is fetched")
    return schema


def _values(root: object) -> Iterator[object]:
    pending = [root]
    while pending:
        yield (value := pending.pop())
        if isinstance(value, list | dict):
            pending += value.values() if isinstance(value, dict) else value
