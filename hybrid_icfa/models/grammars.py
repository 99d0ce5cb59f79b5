"""Reduces a JSON schema to what llama.cpp's grammar can take. The check holds the reply to the rest.

Nested repeats would hang it, `.` in a pattern lets a string run past its closing quote, and `allOf` or
a key that is required but not listed leaves it no way to fit.
"""

import math
import re
from typing import Any

from hybrid_icfa.models.formats import Json

_ANY: Json = {"type": ["string", "number", "boolean", "null", "array", "object"]}  # `{}` may mean an object
_FORMATS = ("date", "time", "date-time", "uuid")
_COMBINING = {
    "anyOf",
    "oneOf",
    "allOf",
    "$ref",
    "if",
    "minProperties",
    "dependentRequired",
    "dependentSchemas",
}
_MOST_PARTS = 1000
_MOST_LEVELS = 48
_MOST_RECURSIONS = 3
_MOST_REPEATS = 500
_LONGEST_PATTERN = 200
_MEMBER = r"[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|\\d|\\[-./+]|[\w .,:;/+@#%&*=()']"
_ATOM = rf"\[-?(?:{_MEMBER})++-?\]|\\d|\\[-.^$()|*+?/ ]|[-\w ,:;/@#%&=<>'!~]"
# A group may only be optional, so no repeat lies within another.
_PIECE = rf"(?:{_ATOM})(?:[?*+]|\{{\d\d?(?:,\d?\d?)?\}})?"
_PATTERN = re.compile(rf"\^(?:{_PIECE}|\((?:\?:)?(?:{_PIECE})++(?:\|(?:{_PIECE})++)*+\)\??)++\$", re.ASCII)


def for_llama_cpp(schema: Json) -> Json:
    return _Reducer(schema).reduced(schema, ())


class _Reducer:
    """Writes references out, up to a size: alternatives that recur would double the work at each level."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._parts_left = _MOST_PARTS

    def reduced(self, schema: Any, trail: tuple[str, ...]) -> Json:
        """`trail` has an entry for each level above: its reference, if it was one."""
        self._parts_left -= 1
        if not isinstance(schema, dict) or self._parts_left < 0 or len(trail) > _MOST_LEVELS:
            return _ANY
        if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
            return {"enum": choices}
        below = (*trail, reference := schema.get("$ref", ""))
        if not schema.keys() & {"properties", "items", "prefixItems"}:
            if reference:
                is_too_deep = trail.count(reference) >= _MOST_RECURSIONS
                return _ANY if is_too_deep else self.reduced(self._target(reference), below)
            options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf", [])
            is_union = len(options) == 1 or (options and "allOf" not in schema)
            if is_union and (union := _any_of([self.reduced(each, below) for each in options])) is not _ANY:
                return union
        implied = "object" if schema.keys() & {"properties", "required"} else []
        kinds = kind if isinstance(kind := schema.get("type", implied), list) else [kind]
        return _any_of([self._of_kind(kind, schema, below) for kind in kinds])

    def _target(self, reference: str) -> Any:
        found: Any = self._root if reference == "#" or reference.startswith("#/") else None
        for step in reference.split("/")[1:]:
            found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
        return found

    def _of_kind(self, kind: object, schema: Json, trail: tuple[str, ...]) -> Json:
        match kind:
            case "object":
                return {"type": kind, **self._members(schema, trail)}
            case "array":
                return {"type": kind, **self._items(schema, trail)}
            case "string":
                return {"type": kind, **_spelling(schema)}
            case "integer":
                return {"type": kind, **_range(schema)}
        return {"type": kind} if kind in ("number", "boolean", "null") else _ANY

    def _members(self, schema: Json, trail: tuple[str, ...]) -> Json:
        listed = {key: part for key, part in schema.get("properties", {}).items() if part is not False}
        required = keys if isinstance(keys := schema.get("required"), list) else []
        unlisted = {key: True for key in required if key not in listed}
        is_open = bool(not listed or unlisted or schema.keys() & _COMBINING)
        others = "patternProperties" in schema or schema.get("additionalProperties", is_open)
        return {
            "properties": {key: self.reduced(part, trail) for key, part in (listed | unlisted).items()},
            "required": required,
            "additionalProperties": self.reduced(others, trail) if isinstance(others, dict) else others,
        }

    def _items(self, schema: Json, trail: tuple[str, ...]) -> Json:
        first = schema.get("prefixItems", [])
        if first and schema.get("minItems") == len(first) == schema.get("maxItems"):  # it knows only tuples
            return {"prefixItems": [self.reduced(each, trail) for each in first]}
        items = _ANY if first else self.reduced(schema.get("items"), trail)
        return {"items": items, **_counts(schema, "minItems", "maxItems")}


def _any_of(options: list[Json]) -> Json:
    if not options or _ANY in options:
        return _ANY
    return options[0] if len(options) == 1 else {"anyOf": options}


def _spelling(schema: Json) -> Json:
    pattern = schema.get("pattern", "")
    if len(pattern) <= _LONGEST_PATTERN and _PATTERN.fullmatch(pattern):
        return {"pattern": re.sub(r"\\.|\[[^\]]*\]", _respelled, pattern)}
    if schema.get("format") in _FORMATS:
        return {"format": schema["format"]}
    return _counts(schema, "minLength", "maxLength")


def _respelled(found: re.Match[str]) -> str:
    """It knows no `\\d`, and only the escapes that are needed."""
    if not (piece := found[0]).startswith("["):
        return "[0-9]" if piece == r"\d" else piece[1] if piece[1] in "-/ " else piece
    members = [
        each.removeprefix("\\") if each != r"\d" else "0-9" for each in re.findall(f"{_MEMBER}|-", piece)
    ]
    return "[" + "".join(each for each in members if each != "-") + "-" * ("-" in members) + "]"


def _counts(schema: Json, least: str, most: str) -> Json:
    counts = {key: int(schema[key]) for key in (least, most) if schema.get(key, math.inf) <= _MOST_REPEATS}
    return counts if counts.get(least, 0) <= counts.get(most, math.inf) else {}


def _range(schema: Json) -> Json:
    bounds = {key: n for key, n in schema.items() if type(n) in (int, float) and abs(n) < 2**31 - 1}
    range_ = {}
    if "minimum" in bounds or "exclusiveMinimum" in bounds:
        low = bounds.get("minimum")
        range_["minimum"] = math.floor(bounds["exclusiveMinimum"]) + 1 if low is None else math.ceil(low)
    if "maximum" in bounds or "exclusiveMaximum" in bounds:
        high = bounds.get("maximum")
        range_["maximum"] = math.ceil(bounds["exclusiveMaximum"]) - 1 if high is None else math.floor(high)
    return range_ if range_.get("minimum", -math.inf) <= range_.get("maximum", math.inf) else {}
