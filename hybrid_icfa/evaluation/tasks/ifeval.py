"""`ifeval`: prompts with instructions that a program can check, such as "use no commas"."""

import re
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hybrid_icfa.evaluation.problems import Problem, Question
from hybrid_icfa.evaluation.tasks.checking import passes_all, task_check, verdict
from hybrid_icfa.evaluation.tasks.guards import without_echo
from hybrid_icfa.evaluation.tasks.kinds import Public
from hybrid_icfa.evaluation.tasks.sources import read_json
from hybrid_icfa.scorers.ifeval import instruction
from hybrid_icfa.values import Score

_WORD = re.compile(r"\w+")
_NEAR_COPY = 0.9


class Instructed(NamedTuple):
    prompt: str
    instructions: list[tuple[str, dict[str, Any]]]


def pose(problem_id: str, case: Instructed) -> Problem:
    """The checks see the whole reply, since an instruction may be about its first or last character."""
    must_repeat = any(kind == "combination:repeat_prompt" for kind, _ in case.instructions)
    checks = (
        *(instruction(kind, **arguments) for kind, arguments in case.instructions),
        task_check("answered", partial(_answered, case.prompt, must_repeat)),
    )
    return Problem(problem_id, Question(case.prompt, checks), partial(passes_all, checks))


def _answered(prompt: str, must_repeat: bool, text: str) -> Score:
    """Many prompts follow their own instructions. Only a near copy fails, as some ask for a light edit."""
    said = _WORD.findall(text.casefold())
    if must_repeat:
        is_own = bool(_WORD.search(without_echo(prompt, text)))
    else:
        likeness = SequenceMatcher(None, _WORD.findall(prompt.casefold()), said, autojunk=False).ratio()
        is_own = likeness < _NEAR_COPY
    return verdict(None if said and is_own else "It must answer the request, and not only repeat it.")


def _read(data_dir: Path | None) -> list[Instructed]:
    return [
        Instructed(row["prompt"], list(zip(row["instruction_id_list"], row["kwargs"], strict=True)))
        for row in read_json("ifeval/input_data.jsonl", data_dir)
    ]


IFEVAL = Public(_read, pose)
