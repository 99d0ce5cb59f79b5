"""Asks for some parts of a record alone: the form to fill in, its schema, and what a reply says of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hybrid_icfa.scorers.checks.json_paths import Path
from hybrid_icfa.search.parts.records import ABSENT, branches, part_at
from hybrid_icfa.search.parts.subschemas import Schema, Subschema, any_of

_MOST_PINS = 2
_LONGEST_PIN = 80
_TYPES = {str: "string", int: "integer", bool: "boolean"}


@dataclass(frozen=True)
class Form:
    """The parts of `value` at `paths`, nested as they are there. A list holds only the items asked about.

    Each item comes with its first sound fields pinned, since a model cannot tell an item by its index.
    """

    value: Any
    paths: Sequence[Path]
    allowed: Subschema
    is_item: bool = False

    @property
    def is_blank(self) -> bool:
        return () in self.paths

    @property
    def allows_null(self) -> bool:
        return any(self.allowed.at(path).allows_null for path in self.paths)

    @cached_property
    def members(self) -> dict[str | int, "Form"]:
        return {
            step: Form(part_at(self.value, (step,)), rests, self.allowed.at((step,)), isinstance(step, int))
            for step, rests in branches(self.paths).items()
        }

    @cached_property
    def pins(self) -> dict[str, Any]:
        if self.is_blank or not (self.is_item and isinstance(self.value, dict)):
            return {}
        sound = [(key, part) for key, part in self.value.items() if key not in self.members]
        return dict(
            [(k, v) for k, v in sound if type(v) in _TYPES and len(str(v)) <= _LONGEST_PIN][:_MOST_PINS]
        )

    def outline(self) -> Any:
        """With `...` for each part to fill in, or null if that would do, which small models forget."""
        if self.is_blank:
            return None if self.allows_null else ...
        members = {step: member.outline() for step, member in self.members.items()}
        return list(members.values()) if isinstance(self.value, list) else {**self.pins, **members}

    def schema(self) -> Schema:
        return self.allowed.standing_alone(self._narrowed())

    def read(self, reply: Any) -> dict[Path, Any]:
        """A model that is held to no schema may give fewer parts, leave out the nesting, or give them all."""
        if self.is_blank:
            return {} if reply is ABSENT else {(): reply}
        given = self._items(reply) if isinstance(self.value, list) else self._fields(reply)
        return {
            (s, *path): new for s, part in given.items() for path, new in self.members[s].read(part).items()
        }

    def _fields(self, reply: Any) -> dict[str | int, Any]:
        given = {key: part_at(reply, (key,)) for key in self.members}
        if not isinstance(reply, dict):
            return given
        strays = {key: part for key, part in reply.items() if key not in self.value and key not in given}
        nested = [key for key, part in given.items() if part is ABSENT and not self.members[key].is_blank]
        return given | dict.fromkeys(nested[:1], strays)

    def _items(self, reply: Any) -> dict[str | int, Any]:
        left = dict(enumerate(reply if isinstance(reply, list) else [reply]))
        is_whole, given = len(left) == len(self.value), {}
        is_in_order = is_whole or len(left) == len(self.members)  # or only its pins can place an item
        for index, member in self.members.items():
            pins, unsaid = member.pins.items(), [ABSENT] if is_in_order else []
            fitting = [
                place
                for place, item in left.items()
                if (pins or is_in_order) and all(part_at(item, (k,)) in (pin, *unsaid) for k, pin in pins)
            ]
            if fitting:
                given[index] = left.pop(index if is_whole and index in fitting else fitting[0])
        return given

    def _narrowed(self) -> Schema:
        if self.is_blank:
            return any_of(self.allowed.options)
        members = {step: member._narrowed() for step, member in self.members.items()}
        if isinstance(self.value, list):
            size = len(members)
            return {"type": "array", "items": any_of([*members.values()]), "minItems": size, "maxItems": size}
        pinned = {key: {"type": _TYPES[type(pin)], "enum": [pin]} for key, pin in self.pins.items()}
        fields = pinned | {str(key): member for key, member in members.items()}
        return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}
