"""Mends a value that was meant as a quotation from the prompt, and was copied a little wrong."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from hybrid_icfa.scorers.checks.json_paths import Path
from hybrid_icfa.search.parts.records import Record, leaves
from hybrid_icfa.search.parts.subschemas import Subschema

_WORD = re.compile(r"[$€£]?\w+(?:[-'’.:/@&+]\w+)*%?")
_MOST_WORDS = 8
_LONGEST_SOURCE = 20_000
_LEAST_LIKENESS = 0.7


def requoted(record: Record, source: str, allowed: Subschema) -> dict[Path, Any]:
    """The changes that give each faulty text the passage of `source` that is most like it.

    None, unless most of the record's sound texts are quotations too. A label from a fixed set is never one.
    """
    texts = {path: part for path, part in leaves(record.value) if isinstance(part, str) and part.strip()}
    sound = {part.casefold() for path, part in texts.items() if record.is_sound(path)}
    folded = source.casefold()
    if len(source) > _LONGEST_SOURCE or 2 * sum(part in folded for part in sound) < max(len(sound), 1):
        return {}
    changes = {}
    for path in (path for path in record.faulty if not allowed.at(path).is_label):
        if path in texts and (near := _nearest(texts[path], source, sound)):
            changes[path] = near
            sound.add(near.casefold())
    return changes


def _nearest(value: str, source: str, taken: set[str]) -> str | None:
    """It has as many words, each like the value's. A tie is no evidence for either passage."""
    wanted = _WORD.findall(value.casefold())
    found: dict[str, tuple[float, str]] = {}
    for line in source.splitlines() if 0 < len(wanted) <= _MOST_WORDS else ():
        words = list(_WORD.finditer(line))
        for run in zip(*(words[shift:] for shift in range(len(wanted))), strict=False):
            passage = line[run[0].start() : run[-1].end()]
            if passage.casefold() == value.casefold():
                return None  # it was copied right, so its fault is another
            if passage.casefold() not in taken and (likeness := _likeness(wanted, [w[0] for w in run])):
                found.setdefault(passage.casefold(), (likeness, passage))
    (first, best), (second, _) = [*sorted(found.values(), reverse=True), (0, ""), (0, "")][:2]
    return best if first > second else None


def _likeness(wanted: Sequence[str], words: Sequence[str]) -> float:
    total = 0.0
    for one, other in zip(wanted, words, strict=True):
        if one.isalpha() and one[:2] != other.casefold()[:2]:
            return 0  # it may be the opposite, as "incorrect" is of "correct"
        matcher = SequenceMatcher(None, one, other.casefold(), autojunk=False)
        if matcher.real_quick_ratio() < _LEAST_LIKENESS or (ratio := matcher.ratio()) < _LEAST_LIKENESS:
            return 0
        total += ratio
    return total
