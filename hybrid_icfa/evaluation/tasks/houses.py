"""Draws houses of one-way doors and locked rooms, each with a shortest route."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

ROOMS = (
    *("attic", "balcony", "bathroom", "bedroom", "cellar", "closet", "gallery", "garage", "garden", "gym"),
    *("hall", "kitchen", "library", "lobby", "lounge", "nursery", "office", "pantry", "porch", "studio"),
)
# The number of rooms, doors and locks, and the fewest moves.
_LEVELS = {1: (4, 3, 0, 2), 2: (7, 7, 0, 3), 3: (9, 11, 0, 4), 4: (12, 20, 1, 7), 5: (20, 36, 3, 14)}


class House(NamedTuple):
    """Each of `locks` is a room, and the room that holds its key."""

    start: str
    goal: str
    doors: tuple[tuple[str, str], ...]
    locks: tuple[tuple[str, str], ...]
    most_moves: int


def draw_house(rng: Random, difficulty: int) -> House:
    """A route is laid first. Other doors are then added, unless they open a shorter one."""
    size, door_count, lock_count, moves = _LEVELS[difficulty]
    rooms = rng.sample(ROOMS, size)
    route, locks = _draw_route(rng, rooms, moves, lock_count)
    house = House(route[0], route[-1], tuple(set(pairwise(route))), locks, moves)
    while len(house.doors) < door_count:
        # Every room is reached by some door, or the unreachable ones would be easy to rule out.
        reached = sorted({route[0], *(end for _, end in house.doors)})
        unreached = [room for room in rooms if room not in reached]
        door = (rng.choice(reached), rng.choice(unreached or rooms))
        wider = house._replace(doors=(*house.doors, door))
        is_new = door[0] != door[1] and door not in house.doors
        if is_new and (unreached or len(shortest_route(wider)) > moves):
            house = wider
    return house._replace(doors=tuple(sorted(house.doors)))


def _draw_route(
    rng: Random, rooms: Sequence[str], moves: int, lock_count: int
) -> tuple[list[str], tuple[tuple[str, str], ...]]:
    """Each key lies in a side room, which costs two moves: there and back."""
    length = moves - 2 * lock_count
    route, locks = list(rooms[: length + 1]), []
    for key_room, place in zip(
        rooms[::-1], sorted(rng.sample(range(length), lock_count))[::-1], strict=False
    ):
        locks.append((rng.choice(rooms[place + 1 : length + 1]), key_room))
        route[place + 1 : place + 1] = [key_room, route[place]]
    return route, tuple(sorted(locks))


def shortest_route(house: House) -> list[str]:
    exits: dict[str, list[str]] = {}
    for room, next_room in house.doors:
        exits.setdefault(room, []).append(next_room)
    key_rooms = frozenset(key_room for _, key_room in house.locks)
    queue = deque([([house.start], frozenset[str]())])
    seen = set()
    while queue:
        route, keys = queue.popleft()
        if route[-1] == house.goal:
            return route
        shut = [room for room, key_room in house.locks if key_room not in keys]
        for room in exits.get(route[-1], ()):
            if room not in shut and (room, keys) not in seen:
                seen.add((room, keys))
                queue.append(([*route, room], keys | {room} if room in key_rooms else keys))
    return []
