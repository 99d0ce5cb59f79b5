"""Scorers that see many candidates at once."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.calling import name_of
from hybrid_icfa.values import Score

Returned = Score | float | bool | None
_Verdicts = Sequence[Returned] | Awaitable[Sequence[Returned]]
BatchFunction = Callable[[list[str]], _Verdicts] | Callable[[list[str], Any], _Verdicts]


@dataclass(frozen=True)
class Batch:
    """`score` returns one verdict for each text, in order.

    It gets each round's new distinct texts. With `whole_pool` it gets every candidate so far instead,
    duplicates included, and its verdicts replace the earlier ones.
    """

    name: str
    score: BatchFunction
    whole_pool: bool = False


def batch(function: BatchFunction) -> Batch:
    """Makes a scorer of a sync or async function from a list of texts to a list of scores."""
    if not callable(function):
        raise InputError(f"batch needs a function from a list of texts to their scores, not {function!r}")
    return Batch(name_of(function), function)
