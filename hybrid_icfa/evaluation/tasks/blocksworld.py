"""`blocksworld`: PlanBench's stacking problems. A plan is checked by simulation."""

import re
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple

from hybrid_icfa.evaluation.problems import Problem
from hybrid_icfa.evaluation.tasks.checking import checked_problem, task_check, verdict
from hybrid_icfa.evaluation.tasks.guards import final_excerpt
from hybrid_icfa.evaluation.tasks.kinds import Public, render
from hybrid_icfa.evaluation.tasks.sources import read_json
from hybrid_icfa.scorers.checks.offsets import before_lowering, before_removal
from hybrid_icfa.values import Score

# What each block rests on: another block, the table or the hand.
Layout = dict[str, str]

FILE = "planbench/blocksworld_3_gpt4.json"
_BLOCKS = {"a": "red", "b": "blue", "c": "orange"}  # PlanBench's gold plans use the letters
_BLOCK = re.compile(rf"\b(?:{'|'.join(_BLOCKS.values())})\b")
_FACT = re.compile(r"the (\w+) block is on (?:top of )?the (\w+)")
_VERB = re.compile(r"\b(pick[- ]?up|put[- ]?down|put(?= (?:\w+ ){1,3}down)|unstack|stack)\b")
_STEP_BREAK = re.compile(r"([\n;,.]|\b(?:then|and)\b)")
_ASIDE = re.compile(r"(?<=\w) \((?!pick|put|unstack|stack)[^()\n]*\)")


class Action(NamedTuple):
    verb: str
    block: str
    other: str = "table"

    def __str__(self) -> str:
        link = {"stack": f" on {self.other}", "unstack": f" from {self.other}"}
        return f"{self.verb} {self.block}{link.get(self.verb, '')}"


class Stacking(NamedTuple):
    start: Layout
    goal: Layout
    gold: tuple[Action, ...]


def read_plan(text: str) -> list[Action]:
    return [action for action, _ in _read_steps(final_excerpt(text).text)]


def _read_steps(answer: str) -> list[tuple[Action, int]]:
    """Each action, and the offset of its verb in the answer as it is in lower case and without asides."""
    plan: list[tuple[Action, int]] = []
    pieces = _STEP_BREAK.split(_ASIDE.sub("", answer.lower()))
    for step, start in islice(zip(pieces, accumulate(map(len, pieces), initial=0), strict=False), 0, None, 2):
        if not (verb := _VERB.search(step)):
            continue
        blocks = _BLOCK.findall(step, verb.end())
        if plan and re.match(r" it\b", step[verb.end() :]):
            blocks.insert(0, plan[-1][0].block)
        if blocks:
            name = {"pic": "pick up", "put": "put down"}.get(verb[0][:3], verb[0])
            if name == "stack" and re.search(r"\b(?:under|below|beneath)\b", step):
                blocks.reverse()
            plan.append((Action(name, *blocks[:2]), start + verb.start()))
    return plan


def _as_written(answer: str, offset: int) -> int:
    return before_lowering(answer, before_removal(_ASIDE.finditer(answer.lower()), offset))


def _fault(layout: Layout, action: Action) -> str | None:
    """The rule that the action breaks here."""
    verb, block, other = action
    if (verb in ("stack", "unstack")) != (other != "table"):
        return "stack and unstack name two blocks, pick up and put down only one"
    if verb in ("stack", "put down"):
        if layout[block] != "hand":
            return f"{block} must be in the hand"
        covered = other == block or other in layout.values()
        return f"{other} must be clear" if verb == "stack" and covered else None
    if "hand" in layout.values():
        return "the hand must be empty"
    if layout[block] != other:
        return f"{block} must be on {'the table' if other == 'table' else other}"
    return f"{block} must be clear" if block in layout.values() else None


def _score(start: Layout, goal: Layout, text: str) -> Score:
    answer = final_excerpt(text)
    plan, layout = _read_steps(answer.text), dict(start)
    if not plan:
        return verdict("It must end with a plan, one action on each line.")
    seen = {tuple(layout.values())}
    for action, offset in plan:
        if fault := _fault(layout, action):
            at = answer.start + _as_written(answer.text, offset)
            return verdict(f'To "{action}", {fault}.', _progress(layout, goal, len(seen) - 1) / 2, at=at)
        layout[action.block] = action.other if action.verb in ("stack", "put down") else "hand"
        seen.add(tuple(layout.values()))
    unmet = ", ".join(f"{block} on {below}" for block, below in goal.items() if layout[block] != below)
    return verdict(
        f"It must also end with {unmet}." if unmet else None, _progress(layout, goal, len(seen) - 1)
    )


def _progress(layout: Layout, goal: Layout, new_layouts: int) -> float:
    met = sum(layout[block] == below for block, below in goal.items()) / len(goal)
    return (met + new_layouts / (new_layouts + 4)) / 2


def pose(problem_id: str, case: Stacking) -> Problem:
    prompt = render("blocksworld", start=case.start, goal=case.goal)
    check = task_check("plan", partial(_score, case.start, case.goal))
    return checked_problem(problem_id, prompt, [check], "\n".join(map(str, case.gold)))


def read_instance(instance: dict[str, Any]) -> Stacking:
    start, goal = instance["query"].rpartition("[STATEMENT]")[2].split("My goal")
    gold = re.sub(r"\b[abc]\b", lambda letter: _BLOCKS[letter[0]], "\n".join(instance["ground_truth_plan"]))
    return Stacking(dict(_FACT.findall(start)), dict(_FACT.findall(goal)), tuple(read_plan(gold)))


def _read(data_dir: Path | None) -> list[Stacking]:
    return [read_instance(instance) for instance in read_json(FILE, data_dir)["instances"]]


BLOCKSWORLD = Public(_read, pose)
