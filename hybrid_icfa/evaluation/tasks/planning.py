"""`planning`: find a route through a house. A plan is checked by walking it."""

import re
from functools import partial
from itertools import groupby

from hybrid_icfa.evaluation.problems import Problem
from hybrid_icfa.evaluation.tasks.checking import checked_problem, task_check, verdict
from hybrid_icfa.evaluation.tasks.guards import final_excerpt
from hybrid_icfa.evaluation.tasks.houses import ROOMS, House, draw_house, shortest_route
from hybrid_icfa.evaluation.tasks.kinds import Generated, render
from hybrid_icfa.evaluation.tasks.lists import lists_in, mentions
from hybrid_icfa.values import Score


def _read_moves(text: str, start: str, goal: str) -> list[tuple[str, int]]:
    """The last list that leads from start to goal, else the rooms as they are mentioned.

    Each room after the first comes with its offset. The first may go unsaid, and a room may be named
    both on arriving and on leaving.
    """
    restated = rf"\bfrom (?:the )?\W*{start}\W* to (?:the )?\W*{goal}\b"
    restated += rf"|\bto (?:reach|get to) the {goal}(?:,| from the {start}\b)"
    text, offset = final_excerpt(text)
    text = re.sub(restated, lambda found: ".".rjust(len(found[0])), text, flags=re.IGNORECASE)
    ends = [run for run in lists_in(text, ROOMS) if (_room(run[0]), _room(run[-1])) == (start, goal)]
    whole = [run for run in ends if len(run) > 2]
    named = groupby(whole[-1] if whole else mentions(text, ROOMS), key=_room)
    moves = [(room, offset + next(run).start()) for room, run in named]
    return moves[1:] if moves and moves[0][0] == start else moves


def _room(mention: re.Match[str]) -> str:
    return mention[0].lower()


def _score(house: House, text: str) -> Score:
    route = [house.start]
    for there, at in _read_moves(text, house.start, house.goal):
        if fault := _fault(house, route, there):
            return verdict(fault, _progress(house, route) / 2, at=at)
        route.append(there)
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
