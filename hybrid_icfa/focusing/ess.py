"""Boltzmann weights, their effective sample size, and the largest β that keeps it above a floor."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# exp(-37) is below float64's epsilon: a candidate that far behind no longer counts in a sum.
_SATURATED = 37.0
_LARGEST_BETA = 1e200
_TOLERANCE = 1e-10


def effective_sample_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def boltzmann(gaps: Floats, beta: float) -> Floats:
    """Unnormalised weights. `gaps` are the scores less their maximum, so the best gets exactly 1."""
    with np.errstate(over="ignore", under="ignore"):
        return np.exp(beta * gaps)


def largest_beta(gaps: Floats, floor: float, beta_max: float | None) -> float:
    """Binary search for the largest β up to `beta_max` whose ESS is at least `floor`."""
    behind = gaps[gaps < 0]
    if behind.size == 0 or floor >= gaps.size:
        return 0.0

    def holds(beta: float) -> bool:
        return effective_sample_size(boltzmann(gaps, beta)) >= floor

    high = min(_SATURATED / -float(behind.max()), _LARGEST_BETA)
    if beta_max is not None:
        high = min(high, beta_max)
    if holds(high):
        return high
    # No weight is under exp(β·min gap), and ESS is at least the weights' sum, so this β always holds.
    low = np.log1p((gaps.size - floor) / floor) / -float(behind.min())
    # Halving on a log scale takes about as many steps for scores of 1e-6 as for scores of 1e6.
    while high > low * (1 + _TOLERANCE):
        middle = np.sqrt(low) * np.sqrt(high)
        low, high = (middle, high) if holds(middle) else (low, middle)
    return float(low)


def last_step_below(beta: float, step: float) -> float:
    """Where a walk of fixed steps from 0 stops. ESS only falls as β rises, so no walk is needed."""
    steps = np.floor(beta / step * (1 + 1e-14))  # 0.3 / 0.1 falls just short of 3
    return float(min(steps * step, beta))
