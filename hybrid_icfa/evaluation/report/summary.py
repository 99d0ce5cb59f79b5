"""What summary.json holds. `None` is a figure that does not exist, or an end that the data leave open."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from hybrid_icfa.evaluation.records import Setup

FORMAT_VERSION = 1

Bounds = tuple[float | None, float | None]
Verdict = Literal["higher", "lower", "within_noise", "unknown"]


class _Figures(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class StrategySummary(_Figures):
    """Cost, tokens, requests and seconds are means over the problems attempted, the failed ones included.

    `cut_off` counts the answers that ran into a token limit, and `warned` the others that had a warning.
    """

    problems: int = 0
    solved: int = 0
    failures: int = 0
    first_error: str | None = None
    cut_off: int = 0
    warned: int = 0
    commonest_warning: str | None = None
    accuracy: float | None = None
    accuracy_interval: Bounds = (None, None)
    cost: float | None = None
    cost_interval: Bounds = (None, None)
    cost_per_solve: float | None = None
    cost_per_solve_interval: Bounds = (None, None)
    completion_tokens: float | None = None
    prompt_tokens: float | None = None
    requests: float | None = None
    seconds: float | None = None
    usage_estimated: bool = False
    curve: list[tuple[float, float]] = []


class Difference(_Figures):
    """A strategy's figure less the baseline's."""

    difference: float | None = None
    interval: Bounds = (None, None)
    verdict: Verdict = "unknown"


class Comparison(_Figures):
    """A strategy against the baseline, on the `problems` that both attempted.

    `p` is McNemar's exact test of `wins` against `losses`. `adjusted_p` and the intervals allow for the
    number of comparisons.
    """

    problems: int = 0
    wins: int = 0
    losses: int = 0
    p: float | None = None
    adjusted_p: float | None = None
    accuracy: Difference = Difference()
    cost: Difference = Difference()
    cost_per_solve: Difference = Difference()


class Summary(_Figures):
    format_version: int = FORMAT_VERSION
    setup: Setup
    finished: bool
    baseline: str
    confidence: float
    strategies: dict[str, StrategySummary]
    comparisons: dict[str, Comparison]
