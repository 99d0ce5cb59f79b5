"""A strategy's name and settings."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from hybrid_icfa.errors import InputError, require_count, require_number
from hybrid_icfa.focusing import Focused, focus_weights
from hybrid_icfa.focusing.ess import Floats
from hybrid_icfa.focusing.weights import check_settings

NAMES = ("hybrid", "prompted", "prompted_single", "algorithmic")
Output = Literal["refine", "select", "resample"]


@dataclass(frozen=True)
class Strategy:
    """How to search. Pass one as `strategy=` to change a named strategy's settings.

    Attributes:
        name: `hybrid`, `prompted`, `prompted_single` or `algorithmic`.
        rho, beta_max, step, clip, temper: As in `focus_weights`, on the ensemble's scores.
        batch_size: The candidates in a round, which are requested at once.
        output: What the weights are for. `refine` draws the next round's parents by them. `select`
            and `resample` keep every sample independent, and return the best or a draw by weight.
        temperature: For writing candidates. Judges run at 0.
        max_tokens: The limit on one reply. By default 1,024, raised if no reply ends within it.
        templates: A folder whose files replace the built-in templates of the same name.
    """

    name: str = "hybrid"
    _: KW_ONLY
    rho: float = 0.5
    beta_max: float | None = None
    step: float | None = None
    clip: float | None = None
    temper: float = 1.0
    batch_size: int = 4
    output: Output = "refine"
    temperature: float = 0.8
    max_tokens: int | None = None
    templates: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        _require_one_of("strategy", self.name, NAMES)
        _require_one_of("output", self.output, get_args(Output))
        if self.output == "resample" and is_prompted(self):
            raise InputError(f"{self.name} has no weights to resample by")
        check_settings(self.rho, self.beta_max, step=self.step, clip=self.clip, temper=self.temper)
        require_count("batch_size", self.batch_size)
        require_number("temperature", self.temperature)
        if self.max_tokens is not None:
            require_count("max_tokens", self.max_tokens)


def is_prompted(strategy: Strategy) -> bool:
    """Whether the model's own scores alone steer the search, with no checks and no Algorithm 1."""
    return strategy.name in ("prompted", "prompted_single")


def focused(scores: Floats, strategy: Strategy) -> Focused:
    return focus_weights(
        scores,
        strategy.rho,
        strategy.beta_max,
        step=strategy.step,
        clip=strategy.clip,
        temper=strategy.temper,
    )


def _require_one_of(what: str, given: object, known: Sequence[str]) -> None:
    if given not in known:
        raise InputError(f"unknown {what} {given!r}; choose from {', '.join(known)}")
