"""Reads a request's body. A field that is not listed is refused, since an upstream might run or fetch it."""

from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import from_json

from hybrid_icfa.server.refusals import Refusal

Json = dict[str, Any]


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: object) -> object:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


Shape = TypeVar("Shape", bound=Fields)


def read_json(body: bytes) -> Json:
    try:
        value = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise Refusal(f"The body is not valid JSON: {error}.", "invalid_json") from None
    if not isinstance(value, dict):
        raise Refusal("The body must be a JSON object.", "invalid_json")
    return value


def validated(shape: type[Shape], body: Json) -> Shape:
    try:
        return shape.model_validate(body)
    except ValidationError as error:
        # Of a union's complaints, the deepest is about the member that the client meant.
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))
    param = ".".join(_path(body, fault["loc"], is_missing=fault["type"] == "missing"))[:200]
    if fault["type"] == "extra_forbidden":
        raise Refusal(f"The proxy does not take the parameter {param}.", "unknown_parameter", param=param)
    code = "missing_required_parameter" if fault["type"] == "missing" else "invalid_value"
    raise Refusal(f"{param}: {fault['msg'].removeprefix('Value error, '):.400}.", code, param=param)


def _path(value: Any, steps: tuple[int | str, ...], *, is_missing: bool) -> Iterator[str]:
    """Without the steps that pydantic adds for the members of a union."""
    for place, step in enumerate(steps, 1):
        is_last = place == len(steps)
        is_tag = isinstance(value, dict) and value.get("type") == step and steps[place : place + 1] == (step,)
        is_key = isinstance(value, dict) and step in value and not is_tag
        if is_key or (isinstance(value, list) and isinstance(step, int)):
            value = value[step]
            yield str(step)
        elif is_last and is_missing:
            yield str(step)


def without_outside_references(schema: Json) -> Json:
    """Nothing here would fetch one, but the upstream might."""
    pending: list[object] = [schema]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            pending += part.values()
            for target in map(part.get, ("$ref", "$dynamicRef", "$recursiveRef")):
                if isinstance(target, str) and not target.startswith("#"):
                    raise ValueError(f"the $ref {target!r:.100} is not in the schema, and nothing is fetched")
    return schema
