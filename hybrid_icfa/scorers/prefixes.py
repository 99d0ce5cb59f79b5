"""Lets a user's scorer see unfinished text."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.calling import name_of
from hybrid_icfa.scorers.checks import Check


class _Declared(Check):
    """No attribute on the function, which any decorator around it would inherit."""

    def __get__(self, instance: object, owner: type | None = None) -> "_Declared":
        """So that it can decorate a method."""
        bind = getattr(self.score, "__get__", None)
        return replace(self, score=bind(instance, owner)) if bind else self


def prefix_safe(function: Callable[..., Any]) -> Check:
    """Declares a scorer pure and cheap, so that it may see unfinished text, and see a text again.

    `regrow` calls it on up to 200 starts of each reply, and ignores its errors there. Any other scorer of
    yours sees only whole candidates, once each.
    """
    if isinstance(function, Check):
        return replace(function, prefix_safe=True)
    if not callable(function):
        raise InputError(f"prefix_safe needs a function of one text, not {function!r:.80}")
    return _Declared(name_of(function), "", function, prefix_safe=True, timed=True)
