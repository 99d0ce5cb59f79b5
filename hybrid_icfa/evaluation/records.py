"""What a run stores: how it was set up, and how each strategy did on each problem."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from hybrid_icfa.values import Result, Usage

FORMAT_VERSION = 1


class Setup(BaseModel):
    """Everything that decides a run's results. `strategies` maps each name to its settings, in order.

    A strategy's settings hold a `budget` if it has one of its own. `templates` holds the hashes of the
    built-in ones. `baseline` only affects the report, so it may change when a run is resumed.
    """

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    task: str
    problems: int
    model: str
    seed: int
    budget: dict[str, Any]
    strategies: dict[str, dict[str, Any]]
    templates: dict[str, str] = {}
    problems_hash: str = ""
    baseline: str | None = None


class Attempt(BaseModel):
    """One strategy on one problem. A failed one has an `error` and no `result`, and is not correct.

    `position` is the problem's place in the run, from 0.
    """

    model_config = ConfigDict(frozen=True)

    problem: str
    strategy: str
    position: int = 0
    prompt: str
    reference: str | None = None
    correct: bool
    usage: Usage
    seconds: float
    result: Result | None = None
    error: str | None = None


def is_cut_off(result: Result) -> bool:
    """Whether the chosen text ran into a token limit, every time that it was written."""
    chosen = [candidate for candidate in result.candidates if candidate.text == result.text]
    return bool(chosen) and all(candidate.cut_off for candidate in chosen)
