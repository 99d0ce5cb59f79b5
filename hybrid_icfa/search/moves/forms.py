"""Asks for some parts of a record alone: the form to fill in, its schema, and what a reply says of each."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hybrid_icfa.scorers.checks.json_paths import Path
from hybrid_icfa.search.moves.records import ABSENT, branches, dumped, part_at

Schema = Mapping[str, Any]

_MOST_PINS = 2
_LONGEST_PIN = 80
_MOST_REFERENCES = 16  # in a row


@dataclass(frozen=True)
class Form:
    """The parts of `value` at `paths`, nested as they are there. A list holds only the items asked about.

    Each item comes with its first sound fields pinned, since a model cannot tell an item by its index.
    """

    value: Any
    paths: Sequence[Path]
    is_item: bool = False

    @property
    def is_blank(self) -> bool:
        return () in self.paths

    @property
    def members(self) -> dict[str | int, "Form"]:
        is_list = isinstance(self.value, list)
        return {s: Form(part_at(self.value, (s,)), rest, is_list) for s, rest in branches(self.paths).items()}

    @property
    def pins(self) -> dict[str, Any]:
        if self.is_blank or not (self.is_item and isinstance(self.value, dict)):
            return {}
        asked = self.members
        sound = {k: v for k, v in self.value.items() if k not in asked and isinstance(v, str | int)}
        return dict([each for each in sound.items() if len(str(each[1])) <= _LONGEST_PIN][:_MOST_PINS])

    def outline(self) -> Any:
        """With `...` for each part to fill in."""
        if self.is_blank:
            return ...
        members = {step: member.outline() for step, member in self.members.items()}
        return list(members.values()) if isinstance(self.value, list) else self.pins | members

    def schema(self, whole: Schema) -> Schema:
        """`whole` is that of the record."""
        narrowed = self._narrowed([whole], whole)
        has_references = '"$ref"' in json.dumps(narrowed)
        return {
            **narrowed,
            **{k: whole[k] for k in ("$defs", "definitions") if has_references and k in whole},
        }

    def read(self, reply: Any) -> dict[Path, Any]:
        """A model that is held to no schema may give fewer parts, or the whole record again."""
        if self.is_blank:
            return {} if reply is ABSENT else {(): reply}
        members = self.members
        given = (
            self._items(reply) if isinstance(self.value, list) else {s: part_at(reply, (s,)) for s in members}
        )
        return {(s, *p): new for s, part in given.items() for p, new in members[s].read(part).items()}

    def _items(self, reply: Any) -> dict[str | int, Any]:
        members, left = self.members, list(reply) if isinstance(reply, list) else [reply]
        is_whole = len(left) == len(self.value)
        given = {}
        for index, member in members.items():
            fitting = [item for item in left if all(part_at(item, (k,)) == v for k, v in member.pins.items())]
            if is_whole and any(item is reply[index] for item in fitting if isinstance(reply, list)):
                fitting = [reply[index]]
            if fitting:
                given[index] = left.pop(next(i for i, item in enumerate(left) if item is fitting[0]))
        return given

    def _narrowed(self, options: Sequence[Schema], whole: Schema) -> Schema:
        if self.is_blank:
            return _any_of(options)
        members = {s: m._narrowed(member_schemas(options, s, whole), whole) for s, m in self.members.items()}
        if isinstance(self.value, list):
            size = len(members)
            return {
                "type": "array",
                "items": _any_of([*members.values()]),
                "minItems": size,
                "maxItems": size,
            }
        properties = {key: {"type": _type_of(pin), "enum": [pin]} for key, pin in self.pins.items()} | members
        return {
            "type": "object",
            "properties": properties,
            "required": [*properties],
            "additionalProperties": False,
        }


def is_allowed(path: Path, whole: Schema) -> bool:
    """Whether the schema has any place for this part."""
    options: Sequence[Schema] = [whole]
    for step in path:
        options = member_schemas(options, step, whole)
    return bool(options)


def member_schemas(options: Sequence[Schema], step: str | int, whole: Schema) -> list[Schema]:
    """What may stand at `step` of a value that fits one of `options`. Where in doubt, anything may."""
    found = []
    for schema in (plain for option in options for plain in _alternatives(option, whole)):
        kind = "array" if isinstance(step, int) else "object"
        if kind not in schema.get("type", kind):
            continue
        if isinstance(step, int):
            first = schema.get("prefixItems", ())
            member = first[step] if step < len(first) else schema.get("items", True)
        else:
            others = schema.get("additionalProperties", True) or bool(schema.get("patternProperties"))
            member = schema.get("properties", {}).get(step, others)
        if member is not False:
            found.append(member if isinstance(member, Mapping) else {})
    return [schema for schema in found if schema] or found[:1]


def _alternatives(schema: Any, whole: Schema, hops: int = _MOST_REFERENCES) -> list[Schema]:
    if not (isinstance(schema, Mapping) and hops):
        return [{}]
    if reference := schema.get("$ref"):
        return _alternatives(part_at(whole, tuple(reference.split("/")[1:])), whole, hops - 1)
    listed = [each for keyword in ("anyOf", "oneOf", "allOf") for each in schema.get(keyword, ())]
    if not listed or "properties" in schema or "items" in schema:
        return [schema]
    return [plain for each in listed for plain in _alternatives(each, whole, hops // 2)]


def _any_of(options: Sequence[Schema]) -> Schema:
    distinct = list({dumped(option): option for option in options}.values())
    return distinct[0] if len(distinct) == 1 else {"anyOf": distinct} if distinct else {}


def _type_of(pin: str | int) -> str:
    return "string" if isinstance(pin, str) else "boolean" if isinstance(pin, bool) else "integer"
