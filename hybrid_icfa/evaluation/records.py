"""What a run stores: how it was set up, and how each strategy did on each problem."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from hybrid_icfa.values import Result, Usage

FORMAT_VERSION = 1


class Setup(BaseModel):
    """Everything that decides a run's results. `strategies` maps each name to its settings, in order."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    task: str
    problems: int
    model: str
    seed: int
    budget: dict[str, Any]
    strategies: dict[str, dict[str, Any]]


class Attempt(BaseModel):
    """One strategy on one problem. A failed one has an `error` and no `result`, and is not correct."""

    model_config = ConfigDict(frozen=True)

    problem: str
    strategy: str
    prompt: str
    reference: str | None = None
    correct: bool
    usage: Usage
    seconds: float
    result: Result | None = None
    error: str | None = None
