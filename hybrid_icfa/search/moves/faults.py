"""Reads the faults that checks found, for the moves that act on their places."""

from hybrid_icfa.scorers.ensemble import Verdicts
from hybrid_icfa.values import Fault


def faults_in(verdicts: Verdicts) -> list[Fault]:
    return [fault for v in verdicts.values() if v and v.passed is False for fault in v.faults]


def placed_faults(verdicts: Verdicts) -> list[tuple[int, Fault]]:
    """Those at an offset in running text, earliest first. One with a path is about a part of some JSON."""
    placed = [(f.at, f) for f in faults_in(verdicts) if f.at is not None and f.path is None]
    return sorted(placed, key=lambda each: (each[0], not each[1].expected))


def failed_before(end: int, verdicts: Verdicts, begin: int = 0) -> set[str]:
    """The checks that found a fault in this stretch of a text."""
    return {
        name
        for name, verdict in verdicts.items()
        if any(begin <= at < end for at, _ in placed_faults({name: verdict}))
    }
