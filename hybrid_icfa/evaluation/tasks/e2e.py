"""`e2e`: describe a restaurant so that each of its attributes is stated."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from hybrid_icfa.evaluation.problems import Problem, Question
from hybrid_icfa.evaluation.tasks.checking import on_prose, passes_all, task_check, verdict
from hybrid_icfa.evaluation.tasks.facts import Attributes, missing_facts
from hybrid_icfa.evaluation.tasks.guards import is_echo, prose
from hybrid_icfa.evaluation.tasks.kinds import Public, render
from hybrid_icfa.evaluation.tasks.sources import read_csv
from hybrid_icfa.scorers.checks.lengths import max_words
from hybrid_icfa.values import Score

_MOST_WORDS = 70
_LABELS = {
    "name": "Name",
    "eatType": "Type",
    "food": "Food",
    "priceRange": "Price range",
    "customer rating": "Customer rating",
    "area": "Area",
    "familyFriendly": "Family-friendly",
    "near": "Near",
}
_FIELD = re.compile(r"\w\**(?::\s|\[| ?=)|^[^\S\n]*[-*•] ", re.MULTILINE)
_JOINING_WORD = re.compile(r"\b(?:is|are|has|have|an?|in|with|for|at|\w+'s|serves|offers|provides)\b", re.I)


@dataclass(frozen=True)
class Restaurant(Problem):
    """A problem that keeps its attributes, for `invented_facts`."""

    attributes: Attributes = field(kw_only=True)


def read_attributes(meaning: str) -> dict[str, str]:
    """From the data's form: `name[The Anchor], food[Thai]`."""
    return dict(re.findall(r"(\w[\w ]*)\[(.*?)\]", meaning))


def _facts(attributes: Attributes, text: str) -> Score:
    missing = missing_facts(attributes, text)
    wanted = "; ".join(_worded(name, attributes[name]) for name in missing)
    return verdict(f"It must also state: {wanted}." if missing else None, 1 - len(missing) / len(attributes))


def _worded(name: str, value: str) -> str:
    if name == "familyFriendly":
        return "family-friendly" if value == "yes" else "not family-friendly"
    return value if name in ("name", "eatType") else f"{_LABELS[name].lower()} {value}"


def _is_prose(prompt: str, text: str) -> Score:
    bare = text.count(",") + text.count("\n") > 1 and not _JOINING_WORD.search(text)
    listed = bare or len(_FIELD.findall(text)) > 2 or is_echo(prompt, text) or not text
    return verdict("It must be written in full sentences, not as a list." if listed else None)


def pose(problem_id: str, attributes: Attributes) -> Restaurant:
    facts = [(_LABELS[name], value) for name, value in attributes.items()]
    prompt = render("e2e", facts=facts, most=_MOST_WORDS)
    checks = (
        task_check("facts", lambda text: _facts(attributes, prose(text))),
        on_prose(max_words(_MOST_WORDS)),
        task_check("prose", lambda text: _is_prose(prompt, prose(text)), reads_prose=True),
    )
    return Restaurant(
        problem_id, Question(prompt, checks), partial(passes_all, checks), attributes=attributes
    )


def _read(data_dir: Path | None) -> list[Attributes]:
    return [read_attributes(row["MR"]) for row in read_csv("e2e/testset.csv", data_dir)]


E2E = Public(_read, pose)
