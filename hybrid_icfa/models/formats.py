"""Spells a JSON schema as a `response_format`: strict where OpenAI's rules allow."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from hybrid_icfa.models.protocol import Reply

Json = dict[str, Any]

_DEFINITIONS = ("$defs", "definitions")
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", *_DEFINITIONS)
_UNIONS = ("anyOf", "oneOf")
_IN_PLACE = (*_UNIONS, "allOf", "not", "if", "then", "else", "items", "prefixItems", "contains")
_HOLDERS = (*_BY_NAME, *_IN_PLACE, "additionalProperties")
# With any of these, an object may be meant to hold more than its own properties.
_WIDENING = {
    *("allOf", "not", "if", "contains", "patternProperties", "propertyNames", "minProperties"),
    *("unevaluatedProperties", "dependencies", "dependentRequired", "dependentSchemas"),
}
_NOTES = {"default", "examples", "deprecated", "readOnly", "writeOnly", "$comment", "$schema"}
_LABELS = {"title", "description"}
_STRICT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf", "$ref"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"),
    *("pattern", "format", "minLength", "maxLength", *_LABELS, *_DEFINITIONS),
}
_STRICT_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_DEFINED = re.compile(r"#/(\$defs|definitions)/([^/~%]+)")
_NOT_REGULAR = re.compile(r"\(\?(?!:)|\\[1-9]")
_MOST_PROPERTIES, _MOST_LEVELS, _MOST_CHOICES, _MOST_CHARACTERS = 5000, 10, 1000, 120_000
_WRAPPER = "wrapped_reply"
_OPENING = re.compile(r'\{\s*"value"\s*:')


def response_format(schema: Json, *, wants_object: bool) -> Json:
    """For a server that `wants_object` at the root, any other value is asked for inside one."""
    schema, name = _with_root_in_place(schema), "reply"
    if wants_object and not is_object(schema) and _refers_only_to_definitions(schema):
        schema, name = _wrapped(schema), _WRAPPER
    if not any(map(_is_widened, _parts(schema))):
        schema = _rewritten(schema, _closed)
    strict = _rewritten(schema, _without_notes)
    # Otherwise `strict` is left out, since SGLang may take false for "do not enforce".
    spelled = {"strict": True, "schema": strict} if _is_strict(strict) else {"schema": schema}
    return {"type": "json_schema", "json_schema": {"name": name, **spelled}}


def is_object(schema: Json) -> bool:
    return schema.get("type") == "object" and not schema.keys() & {*_UNIONS, "enum"}


def is_wrapped(wanted: Json | None) -> bool:
    return wanted is not None and wanted["json_schema"]["name"] == _WRAPPER


def unwrapped(reply: Reply) -> Reply:
    """Its tokens would no longer line up with its text."""
    opening = _OPENING.match(reply.text)
    if not opening or not (reply.cut_off or reply.text.endswith("}")):  # the schema was ignored
        return reply
    value = reply.text[opening.end() : None if reply.cut_off else -1].strip()
    return replace(reply, text=value or reply.text, tokens=())


def _with_root_in_place(schema: Json) -> Json:
    """pydantic makes the root of a recursive model a reference."""
    named = _DEFINED.fullmatch(str(schema.get("$ref")))
    if not named or schema.keys() - {"$ref", *_LABELS, *_NOTES, *_DEFINITIONS}:
        return schema
    target = schema.get(named[1], {}).get(named[2])
    return {k: v for k, v in schema.items() if k != "$ref"} | target if isinstance(target, dict) else schema


def _wrapped(schema: Json) -> Json:
    shared = {key: schema[key] for key in (*_DEFINITIONS, "$schema") if key in schema}
    value = {key: part for key, part in schema.items() if key not in shared}
    wrapper = {"type": "object", "properties": {"value": value}, "required": ["value"]}
    return wrapper | {"additionalProperties": False} | shared


def _refers_only_to_definitions(schema: Json) -> bool:
    return all(_DEFINED.fullmatch(str(part["$ref"])) for part in _parts(schema) if "$ref" in part)


def _members(keyword: str, held: object) -> list[Any]:
    if keyword in _BY_NAME:
        return list(held.values()) if isinstance(held, dict) else []
    return held if isinstance(held, list) else [held]


def _children(schema: Json) -> list[Json]:
    held = (member for key in _HOLDERS if key in schema for member in _members(key, schema[key]))
    return [member for member in held if isinstance(member, dict)]


def _parts(schema: Json) -> Iterator[Json]:
    pending = [schema]
    while pending:
        yield (part := pending.pop())
        pending += _children(part)


def _rewritten(schema: Any, change: Callable[[Json], Json]) -> Any:
    """Keys keep their order, which is the order that a server writes them in."""
    if isinstance(schema, list):
        return [_rewritten(each, change) for each in schema]
    if not isinstance(schema, dict):
        return schema
    inner = dict(schema)
    for key in schema.keys() & _HOLDERS:
        if key not in _BY_NAME:
            inner[key] = _rewritten(schema[key], change)
        elif isinstance(schema[key], dict):
            inner[key] = {name: _rewritten(each, change) for name, each in schema[key].items()}
    return change(inner)


def _is_widened(schema: Json) -> bool:
    combined = [schema.keys() & {"properties", "required"}, *(key in schema for key in (*_UNIONS, "$ref"))]
    return bool(schema.keys() & _WIDENING) or sum(map(bool, combined)) > 1


def _closed(schema: Json) -> Json:
    """An object that lists its properties, and says nothing of others, has no use for them."""
    properties, required = schema.get("properties"), schema.get("required", [])
    if not (properties and isinstance(required, list)) or any(key not in properties for key in required):
        return schema
    return schema | {"additionalProperties": schema.get("additionalProperties", False)}


def _without_notes(schema: Json) -> Json:
    """Strict mode refuses these, and any label beside a reference. None of them demands anything."""
    kept = {key: value for key, value in schema.items() if key not in _NOTES}
    if "$ref" in kept and len(kept) > 1 and kept.keys() <= {"$ref", *_LABELS}:
        return {"anyOf": [{"$ref": kept.pop("$ref")}], **kept}
    return kept


def _is_strict(schema: Json) -> bool:
    parts = list(_parts(schema))
    if not (is_object(schema) and all(map(_is_strict_in_itself, parts))):
        return False
    names = [name for part in parts for name in part.get("properties", ())]
    choices = [str(choice) for part in parts for choice in part.get("enum", ())]
    return (
        len(names) <= _MOST_PROPERTIES
        and len(choices) <= _MOST_CHOICES
        and len("".join(names + choices)) <= _MOST_CHARACTERS
        and _levels(schema) <= _MOST_LEVELS
    )


def _is_strict_in_itself(schema: Json) -> bool:
    if "$ref" in schema:
        return len(schema) == 1 and bool(schema["$ref"] == "#" or _DEFINED.fullmatch(str(schema["$ref"])))
    kinds = kind if isinstance(kind := schema.get("type"), list) else [kind]
    properties, required = schema.get("properties", {}), schema.get("required", [])
    literals = [*schema.get("enum", ()), schema.get("const"), *properties]
    members = [m for key in ("properties", "anyOf") for m in _members(key, schema.get(key, []))]
    is_closed = schema.get("additionalProperties") is False and "properties" in schema
    return (
        schema.keys() <= _STRICT_KEYWORDS
        and ("type" in schema) != ("anyOf" in schema)
        and all(isinstance(member, dict) for member in members)
        and (
            "object" not in kinds
            or (is_closed and isinstance(required, list) and {*required} == {*properties})
        )
        and ("array" not in kinds or isinstance(schema.get("items"), dict))
        and schema.get("format", "date") in _STRICT_FORMATS
        and not _NOT_REGULAR.search(str(schema.get("pattern")))
        and not any(isinstance(each, dict | list) or re.search(r'["\n]', str(each)) for each in literals)
    )


def _levels(schema: Json) -> int:
    return ("properties" in schema) + max(map(_levels, _children(schema)), default=0)
