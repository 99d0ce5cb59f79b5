"""A strategy's name and settings."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from hybrid_icfa.errors import InputError, is_listing, require_count, require_number
from hybrid_icfa.focusing import Focused, focus_weights
from hybrid_icfa.focusing.ess import Floats
from hybrid_icfa.focusing.weights import check_settings
from hybrid_icfa.scorers.calibration import Calibration, GivenCalibration, load_calibration
from hybrid_icfa.values import Move

PROMPTED = ("prompted", "prompted_single")  # steered by the model's own scores alone
BLIND = ("direct", "cot", "self_refine", "self_consistency")  # steered by no scorer
STEERED = ("hybrid", "best_of_n", "retry")  # told what the checks require, and steered by every scorer
NAMES = ("hybrid", *PROMPTED, "algorithmic", *BLIND, "best_of_n", "retry")
MOVES: tuple[Move, ...] = ("fresh", "hint", "refine", "regrow")
Output = Literal["refine", "select", "resample"]

# Until a scorer is shown to be good, it may tip a close vote, but not overturn a clear one.
_VOTE_BETA = 2.0


@dataclass(frozen=True)
class Strategy:
    """How to search. Pass one as `strategy=` to change a named strategy's settings.

    Attributes:
        name: `hybrid`, `prompted`, `prompted_single`, `algorithmic`, or a baseline: `direct`, `cot`,
            `self_refine`, `self_consistency`, `best_of_n` or `retry`.
        rho, beta_max, step, clip, temper: As in `focus_weights`, on the ensemble's scores.
            In a vote, `beta_max` is 2 by default.
        batch_size: The most candidates in a round, which are requested at once.
        moves: The ways in which `hybrid` may make a candidate from a parent.
        swerve: Regrow may put in a word that the feedback names, where the model gave it at least this
            chance. With `None` it never does, and asks for no logprobs.
        confidence: A vote ends once its leader is this likely to stay ahead. With 1 it never does.
        output: What the weights are for. `refine` draws the next round's parents by them. `select`
            and `resample` keep every sample independent, and return the best or a draw by weight.
        temperature: For writing. By default 0.8, or 0 for `direct`, `cot` and `self_refine`.
        max_tokens: The limit on one reply. By default 1,024, raised if no reply ends within it.
        templates: A folder whose files replace the built-in templates of the same name.
        calibration: A file from `hybrid-icfa calibrate`, read at once: the scorers' weights, and `beta_max`.
        safeguards: Whether to warn of misleading scores or a stuck search, and fall back. Baselines never do.
        scorer_seconds: A scorer that takes longer over a text leaves it unscored. `None` is no limit.
    """

    name: str = "hybrid"
    _: KW_ONLY
    rho: float = 0.25
    beta_max: float | None = None
    step: float | None = None
    clip: float | None = None
    temper: float = 1.0
    batch_size: int = 4
    moves: Sequence[Move] = MOVES
    swerve: float | None = 0.005
    confidence: float = 0.92
    output: Output = "refine"
    temperature: float | None = None
    max_tokens: int | None = None
    templates: str | os.PathLike[str] | None = None
    calibration: GivenCalibration | None = None
    safeguards: bool = True
    scorer_seconds: float | None = 60

    def __post_init__(self) -> None:
        _require_one_of("strategy", self.name, NAMES)
        _require_one_of("output", self.output, get_args(Output))
        if self.output == "resample" and not is_weighted(self):
            raise InputError(f"{self.name} has no weights to resample by")
        check_settings(self.rho, self.beta_max, step=self.step, clip=self.clip, temper=self.temper)
        require_count("batch_size", self.batch_size)
        object.__setattr__(self, "moves", tuple(self.moves) if is_listing(self.moves) else (self.moves,))
        for move in self.moves:
            _require_one_of("move", move, MOVES)
        if self.swerve is not None:
            require_number("swerve", self.swerve, high=1)
        require_number("confidence", self.confidence, low=0.5, high=1)
        if self.temperature is not None:
            require_number("temperature", self.temperature)
        if self.max_tokens is not None:
            require_count("max_tokens", self.max_tokens)
        if self.calibration is not None:
            object.__setattr__(self, "calibration", load_calibration(self.calibration))
        if not isinstance(self.safeguards, bool):
            raise InputError(f"safeguards must be True or False, not {self.safeguards!r}")
        if self.scorer_seconds is not None:
            require_number("scorer_seconds", self.scorer_seconds, high=86_400, above_low=True)


def sees_checks(strategy: Strategy) -> bool:
    return strategy.name not in PROMPTED + BLIND


def is_weighted(strategy: Strategy) -> bool:
    """Whether it runs Algorithm 1."""
    return strategy.name in ("hybrid", "algorithmic")


def is_guarded(strategy: Strategy) -> bool:
    """Whether the safeguards watch it. A baseline runs as its authors meant it."""
    return strategy.safeguards and (is_weighted(strategy) or strategy.name in PROMPTED)


def is_voting(strategy: Strategy) -> bool:
    """Whether answers, where there are any, are put to a vote."""
    return strategy.name not in ("direct", "cot", "self_refine", "best_of_n", "retry")


def is_independent(strategy: Strategy) -> bool:
    """Whether every candidate is a fresh sample."""
    return strategy.output != "refine" or strategy.name in ("algorithmic", "best_of_n", "self_consistency")


def writing_temperature(strategy: Strategy) -> float:
    if strategy.temperature is not None:
        return strategy.temperature
    return 0 if strategy.name in ("direct", "cot", "self_refine") else 0.8


def calibration_of(strategy: Strategy) -> Calibration | None:
    return None if strategy.calibration is None else load_calibration(strategy.calibration)


def focused(scores: Floats, strategy: Strategy, *, has_passed: bool, voting: bool) -> Focused:
    """A calibration speaks of quality, so it does not hold back a search that is still after its checks."""
    rho, beta_max = strategy.rho, _VOTE_BETA if voting else None
    calibration = calibration_of(strategy)
    if has_passed and calibration and calibration.beta_max is not None:
        beta_max = calibration.beta_max
        rho = 1 / scores.size if voting else rho  # the floor keeps parents diverse, and a vote draws none
    return focus_weights(
        scores,
        rho,
        beta_max if strategy.beta_max is None else strategy.beta_max,
        step=strategy.step,
        clip=strategy.clip,
        temper=strategy.temper,
    )


def _require_one_of(what: str, given: object, known: Sequence[str]) -> None:
    if given not in known:
        raise InputError(f"unknown {what} {given!r}; choose from {', '.join(known)}")
