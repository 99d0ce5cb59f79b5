"""Which of a `Strategy`'s settings can change what it does."""

from hybrid_icfa.strategies.settings import PROMPTED

_WEIGHTED = ("hybrid", "algorithmic")
_USED_ONLY_BY = {
    **dict.fromkeys(("rho", "beta_max", "step", "clip", "temper"), _WEIGHTED),
    "batch_size": (*_WEIGHTED, *PROMPTED, "self_consistency", "best_of_n"),
    **dict.fromkeys(("moves", "swerve"), ("hybrid",)),
    "confidence": (*_WEIGHTED, "prompted", "self_consistency"),
    "output": (*_WEIGHTED, "prompted", "retry"),
    "calibration": (*_WEIGHTED, *PROMPTED, "best_of_n", "retry"),
    "safeguards": (*_WEIGHTED, *PROMPTED),
}


def uses(strategy: str | None, setting: str) -> bool:
    return setting not in _USED_ONLY_BY or strategy in _USED_ONLY_BY[setting]
