"""Reads the faults that checks found, for the moves that act on their places."""

import re
from collections.abc import Set

from hybrid_icfa.scorers.ensemble import Verdicts
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Fault

_MARKER = re.compile(r"(?:[ \t]*(?:[*+•-]|\d+[.)])[ \t]+)?")  # of an item in a list
_ANY_WORDS = ("And", "so", "BY")  # between them, they meet any rule on letters or case


def faults_in(verdicts: Verdicts) -> list[Fault]:
    return [fault for v in verdicts.values() if v and v.passed is False for fault in v.faults]


def missing_words(verdicts: Verdicts) -> list[str]:
    return [word for fault in faults_in(verdicts) for word in fault.missing]


def placed_faults(verdicts: Verdicts) -> list[tuple[int, Fault]]:
    """Those at an offset in running text, earliest first. One with a path is about a part of some JSON."""
    placed = [(f.at, f) for f in faults_in(verdicts) if f.at is not None and f.path is None]
    return sorted(placed, key=lambda each: (each[0], not each[1].expected))


def failed_before(end: int, verdicts: Verdicts, *, since: int = 0) -> set[str]:
    """The checks that found a fault in this stretch of a text."""
    return {
        name
        for name, verdict in verdicts.items()
        if any(since <= at < end for at, _ in placed_faults({name: verdict}))
    }


async def is_surplus(state: Snapshot, text: str, at: int, checks: Set[str]) -> bool:
    """Whether one of these checks would fault any other words there too, as it does past a limit."""
    if not 0 < at < len(text):
        return False
    kept, failing = text[: _MARKER.match(text, at).end()], set(checks)  # type: ignore[union-attr]
    for sequel in _ANY_WORDS:
        failing &= failed_before(len(kept + sequel), await state.panel.probe(kept + sequel), since=at)
    return bool(failing)
