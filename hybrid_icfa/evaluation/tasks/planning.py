"""`planning`: find a route through a house. A plan is checked by walking it."""

import re
from functools import partial
from itertools import groupby

from hybrid_icfa.evaluation.problems import Problem
from hybrid_icfa.evaluation.tasks.checking import checked_problem, task_check, verdict
from hybrid_icfa.evaluation.tasks.guards import final_part
from hybrid_icfa.evaluation.tasks.houses import ROOMS, House, draw_house, shortest_route
from hybrid_icfa.evaluation.tasks.kinds import Generated, render
from hybrid_icfa.evaluation.tasks.lists import lists_in, mentions
from hybrid_icfa.values import Score


def read_route(text: str, start: str, goal: str) -> list[str]:
    """The last list that leads from start to goal, else the rooms as they are mentioned.

    The first room may go unsaid, and a room may be named both on arriving and on leaving.
    """
    restated = rf"\bfrom (?:the )?\W*{start}\W* to (?:the )?\W*{goal}\b"
    restated += rf"|\bto (?:reach|get to) the {goal}(?:,| from the {start}\b)"
    text = re.sub(restated, ".", final_part(text), flags=re.IGNORECASE)
    lists = [[room[0].lower() for room in run] for run in (mentions(text, ROOMS), *lists_in(text, ROOMS))]
    whole = [rooms for rooms in lists[1:] if len(rooms) > 2 and (rooms[0], rooms[-1]) == (start, goal)]
    return [room for room, _ in groupby([start, *(whole[-1] if whole else lists[0])])]


def _score(house: House, text: str) -> Score:
    route = read_route(text, house.start, house.goal)
    for moves, there in enumerate(route[1:], start=1):
        if fault := _fault(house, route[:moves], there):
            return verdict(fault, _progress(house, route[:moves]) / 2)
    if route[-1] != house.goal:
        return verdict(f"It must list rooms all the way to the {house.goal}.", _progress(house, route))
    return verdict(None)


def _fault(house: House, walked: list[str], there: str) -> str | None:
    here = walked[-1]
    if (here, there) not in house.doors:
        exits = " or ".join(end for room, end in house.doors if room == here)
        return f"From the {here} it must go to the {exits}." if exits else f"It must avoid the {here}."
    for room, key_room in house.locks:
        if room == there and key_room not in walked:
            return f"It must visit the {key_room} before the {room}."
    return f"It must take at most {house.most_moves} moves." if len(walked) > house.most_moves else None


def _progress(house: House, walked: list[str]) -> float:
    """Credit for each new room, and none at a dead end. The distance left would give the solution away."""
    if not any(room == walked[-1] for room, _ in house.doors):
        return 0.0
    return min(len(set(walked)) - 1, house.most_moves - 1) / house.most_moves


def pose(problem_id: str, house: House) -> Problem:
    check = task_check("route", partial(_score, house))
    reference = " -> ".join(shortest_route(house))
    return checked_problem(problem_id, render("planning", house=house), [check], reference)


PLANNING = Generated(draw_house, pose, default_difficulty=1)
