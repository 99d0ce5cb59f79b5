"""Checks a text against a regular expression."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.checks import Check
from hybrid_icfa.values import Score

_MOST_OPENINGS = 200


def regex(pattern: str | re.Pattern[str], requirement: str | None = None) -> Check:
    """Passes if the pattern is found. A failure gets the share of the pattern, from its start, that is.

    Args:
        pattern: It is searched for, so anchor it to match the whole text.
        requirement: The demand in plain words, which a model follows better than a pattern.
    """
    if not isinstance(getattr(pattern, "pattern", pattern), str) or not pattern:
        raise InputError(f"regex needs a pattern, as text or compiled, not {pattern!r}")
    if not isinstance(requirement, str | None):
        raise InputError(f"a requirement must be text, not {requirement!r}")
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"{pattern!r} is no regular expression: {error}") from None
    demand = requirement or f"It must match the regular expression {compiled.pattern}"
    told = demand if requirement is None else requirement  # "" keeps it out of the prompt
    match = partial(_match, compiled, list(_openings(compiled)), demand)
    return Check("regex", told, match, prefix_safe=True, timed=True)


def _openings(pattern: re.Pattern[str]) -> Iterator[re.Pattern[str]]:
    """Each start of the pattern that is a pattern itself, longest first."""
    size = len(pattern.pattern)
    for end in range(size - 1, 0, -1 - size // _MOST_OPENINGS):
        with suppress(re.error):
            yield re.compile(pattern.pattern[:end], pattern.flags)


def _match(pattern: re.Pattern[str], openings: Sequence[re.Pattern[str]], demand: str, text: str) -> Score:
    unechoed = text.replace(demand, "")  # the demand may well hold an example that matches
    if pattern.search(text) and pattern.search(unechoed):
        return Score(1.0, passed=True)
    found = (opening for opening in openings if (match := opening.search(unechoed)) and match[0])
    reached = next((len(opening.pattern) for opening in found), 0)
    return Score(reached / len(pattern.pattern), passed=False, feedback=demand)
