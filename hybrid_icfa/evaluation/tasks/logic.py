"""`logic`: work out the order of a race from clues. Exactly one order fits them."""

import itertools
import re
from collections.abc import Sequence
from functools import partial

from hybrid_icfa.evaluation.problems import Problem
from hybrid_icfa.evaluation.tasks.checking import checked_problem, task_check, verdict
from hybrid_icfa.evaluation.tasks.guards import final_excerpt
from hybrid_icfa.evaluation.tasks.kinds import Generated, render
from hybrid_icfa.evaluation.tasks.lists import ORDINALS, lists_in
from hybrid_icfa.evaluation.tasks.races import HOLDS, Clue, Race, draw_race
from hybrid_icfa.values import Score

_PLACED = (
    r"(?:[*_]*(?: (?:finished|finishes|came|comes|is|was|must be|in))+ |[*_]* ?[:(–-] ?)[*_]*"
    rf"({'|'.join(ORDINALS)}|last|[1-8](?![.)] [A-Z]))(?:st|nd|rd|th)?\b"
)


def _read_places(text: str, runners: Sequence[str]) -> list[tuple[str, int]]:
    """The last order given, as a list or as each runner's place. Failing a whole one, the longest start.

    Each runner comes with the offset of the name.
    """
    text, offset = final_excerpt(text)
    readings = [
        (run[-1].end(), [(name[0].title(), offset + name.start()) for name in run])
        for run in lists_in(text, runners)
        if not text.startswith(" ran ", run[-1].end())  # the puzzle's own first line
    ]
    placings = list(re.finditer(rf"\b({'|'.join(runners)}){_PLACED}", text, re.ASCII))
    places = {placing[1]: _place(placing[2], len(runners)) for placing in placings}
    if sorted(places.values()) == list(range(len(runners))):
        starts = {placing[1]: offset + placing.start() for placing in placings}
        readings.append((placings[-1].end(), sorted(starts.items(), key=lambda each: places[each[0]])))
    return max(readings, key=lambda each: (len(dict(each[1])), each[0]), default=(0, []))[1]


def _place(word: str, count: int) -> int:
    return int(word) - 1 if word.isdigit() else count - 1 if word == "last" else ORDINALS.index(word)


def _outcomes(clue: Clue, order: Sequence[str], count: int) -> set[bool]:
    """Whether the clue can hold and can fail, once the runners that `order` leaves out are added."""

    def places(who: str | int) -> Sequence[int]:
        if isinstance(who, int):
            return [who]
        return [order.index(who)] if who in order else range(len(order), count)

    pairs = itertools.product(places(clue.runner), places(clue.other))
    return {HOLDS[clue.kind](a, b) for a, b in pairs if a != b or clue.kind == "place"}


def _score(runners: Sequence[str], clues: Sequence[Clue], text: str) -> Score:
    places = _read_places(text, runners)
    order, count = [runner for runner, _ in places], len(runners)
    unlisted = f"It must list all {count} runners, each once."
    if not order or len(set(order)) < len(order):
        repeats = (at for place, (runner, at) in enumerate(places) if runner in order[:place])
        return verdict(unlisted, at=next(repeats, None))
    broken = [clue for clue in clues if True not in _outcomes(clue, order, count)]
    if broken:
        wanted, at = " ".join(_worded(broken)), _first_misfit(places, broken, count)
        return verdict(f"It must also fit this: {wanted}", (1 - len(broken) / len(clues)) / 2, at=at)
    return verdict(unlisted if len(order) < count else None, (1 + len(order) / count) / 2)


def _first_misfit(places: Sequence[tuple[str, int]], broken: Sequence[Clue], count: int) -> int | None:
    """The offset of the name after which no order can fit, if the runners are named from first to last."""
    order, starts = zip(*places, strict=True)
    if list(starts) != sorted(starts):
        return None
    misfits = (
        start
        for named, start in enumerate(starts, start=1)
        if any(True not in _outcomes(clue, order[:named], count) for clue in broken)
    )
    return next(misfits, None)


def _worded(clues: Sequence[Clue]) -> list[str]:
    return render("clues", clues=clues, ordinals=ORDINALS).splitlines()


def pose(problem_id: str, race: Race) -> Problem:
    prompt = render("logic", runners=race.runners, clues=_worded(race.clues))
    check = task_check("clues", partial(_score, race.runners, race.clues))
    return checked_problem(problem_id, prompt, [check], ", ".join(race.order))


LOGIC = Generated(draw_race, pose, default_difficulty=1)
