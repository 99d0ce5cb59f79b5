"""Draws races whose clues allow exactly one finishing order."""

import itertools
import math
import operator
from collections.abc import Callable, Iterable
from functools import cache, reduce
from random import Random
from typing import NamedTuple

_NAMES = (
    *("Alice", "Ben", "Carla", "David", "Emma", "Frank", "Gina", "Henry"),
    *("Ivy", "Jack", "Kate", "Leo", "Maria", "Nick", "Olga", "Paul"),
)
# Whether a clue holds, given its runner's place and its other runner's, or the place that it names.
HOLDS: dict[str, Callable[[int, int], bool]] = {
    "place": lambda a, b: a == b,
    "before": lambda a, b: a < b,
    "after": lambda a, b: a > b,
    "just before": lambda a, b: a + 1 == b,
    "two apart": lambda a, b: abs(a - b) == 2,
    "neighbours": lambda a, b: abs(a - b) == 1,
}
_LEVELS = {
    1: (3, ("place", "before")),
    2: (4, ("place", "before", "just before")),
    3: (5, ("place", "before", "after", "just before")),
    4: (6, ("before", "after", "just before", "neighbours", "two apart")),
    5: (8, ("before", "after", "neighbours", "two apart")),
}


class Clue(NamedTuple):
    kind: str
    runner: str
    other: str | int


class Race(NamedTuple):
    runners: tuple[str, ...]
    clues: tuple[Clue, ...]
    order: tuple[str, ...]


# A clue about runners by their numbers: its kind, its runner, and its other runner or its place.
_Fact = tuple[str, int, int]


def draw_race(rng: Random, difficulty: int) -> Race:
    """True clues are added until one order is left, and then the needless ones are dropped."""
    count, kinds = _LEVELS[difficulty]
    places = list(range(count))
    while places == sorted(places):  # the puzzle names the runners in that order
        rng.shuffle(places)
    facts: list[_Fact] = []
    left = _orders_that_fit(count, facts)
    while left.bit_count() > 1:
        kind, a, b = rng.choice(kinds), rng.randrange(count), rng.randrange(count)
        fact = (kind, a, places[a] if kind == "place" else b)
        is_true = kind == "place" or HOLDS[kind](places[a], places[b])
        if is_true and (fewer := left & _orders_with(count, *fact)) != left:
            facts.append(fact)
            left = fewer
    for fact in facts[::-1]:
        others = [other for other in facts if other != fact]
        if _orders_that_fit(count, others) == left:
            facts = others
    names = sorted(rng.sample(_NAMES, count))
    clues = sorted(Clue(kind, names[a], b if kind == "place" else names[b]) for kind, a, b in facts)
    order = tuple(names[places.index(place)] for place in range(count))
    if difficulty == 1:  # the smallest models cannot put clues in order
        clues.sort(key=lambda clue: order.index(clue.runner))
    return Race(tuple(names), tuple(clues), order)


# A set of orders is an integer with one bit for each, so that a clue is applied to all of them in one step.
def _orders_that_fit(count: int, facts: Iterable[_Fact]) -> int:
    return reduce(
        operator.and_, (_orders_with(count, *fact) for fact in facts), (1 << math.factorial(count)) - 1
    )


@cache
def _orders_with(count: int, kind: str, a: int, b: int) -> int:
    at = _orders_by_place(count)
    if kind == "place":
        return at[a][b]
    return sum(at[a][p] & at[b][q] for p in range(count) for q in range(count) if HOLDS[kind](p, q))


@cache
def _orders_by_place(count: int) -> list[list[int]]:
    """For each runner and place, the orders that put the runner there."""
    orders = list(itertools.permutations(range(count)))
    return [
        [int("".join("01"[order[place] == runner] for order in orders), 2) for place in range(count)]
        for runner in range(count)
    ]
