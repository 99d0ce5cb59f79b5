"""Hands the caller's `context` to the scorers that ask for it."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

_REST = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def context_parameter(function: Callable[..., object]) -> inspect.Parameter | None:
    """Its second required parameter. One with a default is its own, as in `lambda text, n=n: ...`."""
    parameters = _parameters(function, follow_wrapped=False)
    # A decorator may supply an argument itself, so only one that passes on whatever it gets is seen through.
    if not parameters or any(parameter.kind is _REST[0] for parameter in parameters):
        parameters = _parameters(function, follow_wrapped=True)
    return next((p for p in parameters[1:] if p.default is p.empty and p.kind not in _REST), None)


def with_context(function: Callable[..., object], context: object) -> Callable[[Any], object] | None:
    """A function of the text alone, or `None` if it does not ask for a context."""
    if not (parameter := context_parameter(function)):
        return None
    if parameter.kind is parameter.KEYWORD_ONLY:
        return partial(function, **{parameter.name: context})

    async def awaited(given: object) -> object:
        return await function(given, context)  # type: ignore[misc]

    return awaited if inspect.iscoroutinefunction(function) else lambda given: function(given, context)


def _parameters(function: Callable[..., object], *, follow_wrapped: bool) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function, follow_wrapped=follow_wrapped).parameters.values())
    except (TypeError, ValueError):  # native code may not say
        return []
