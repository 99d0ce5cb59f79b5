"""Boltzmann weights, their effective sample size, and the largest β that keeps it above a floor."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# exp(-37) is below float64's epsilon: a candidate that far behind no longer counts in a sum.
_SATURATED = 37.0
_LARGEST_BETA = 1e200
_TOLERANCE = 1e-10
_BLOCK = 16_384  # weights that fit in a processor's cache
_MOST_SECANTS = 16  # after which only halving is sure to end


def effective_sample_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def boltzmann(gaps: Floats, beta: float) -> Floats:
    """Unnormalised weights. `gaps` are the scores less their maximum, so the best gets exactly 1."""
    with np.errstate(over="ignore", under="ignore"):
        exponents = beta * gaps
        return np.exp(exponents, out=exponents)


def largest_beta(gaps: Floats, floor: float, beta_max: float | None) -> float:
    """The largest β up to `beta_max` whose ESS is at least `floor`."""
    closest = float(gaps.max(where=gaps < 0, initial=-np.inf))
    if closest == -np.inf or floor >= gaps.size:
        return 0.0
    high = min(_SATURATED / -closest, _LARGEST_BETA, np.inf if beta_max is None else beta_max)
    if _ess_at(high, gaps) >= floor:
        return high
    # No weight is under exp(β·min gap), and ESS is at least the weights' sum, so this β always holds.
    low = math.log1p((gaps.size - floor) / floor) / -float(gaps.min())
    return _narrowed(low, high, gaps, floor)


def _ess_at(beta: float, gaps: Floats) -> float:
    total = squares = 0.0
    for start in range(0, gaps.size, _BLOCK):
        weights = boltzmann(gaps[start : start + _BLOCK], beta)
        total, squares = total + float(weights.sum()), squares + float(weights @ weights)
    return total**2 / squares


def _narrowed(low: float, high: float, gaps: Floats, floor: float) -> float:
    """Binary search, sped up by secant steps. `low` always holds the floor, and `high` never does.

    It works on a log scale, so it takes about as many steps for scores of 1e-6 as for scores of 1e6.
    """
    tried: list[tuple[float, float]] = []
    while high > low * (1 + _TOLERANCE):
        root = _secant_root(*tried[-2:]) if 2 <= len(tried) <= _MOST_SECANTS else math.nan
        left, right = math.log(low), math.log(high)
        # A step that lands on the root is nudged past it, which closes the bracket from the other side.
        nudge = _TOLERANCE / 2
        is_inside = left - nudge < root < right + nudge
        beta = math.exp(min(max(root, left + nudge), right - nudge) if is_inside else (left + right) / 2)
        ess = _ess_at(beta, gaps)
        low, high = (beta, high) if ess >= floor else (low, beta)
        tried.append((math.log(beta), _loss(ess, gaps.size) - _loss(floor, gaps.size)))
    return low


def _loss(ess: float, size: int) -> float:
    """log(size / ESS) starts out as β² times the scores' variance, so its log is nearly linear in log β."""
    return math.log(max(math.log(size / ess), 1e-300))


def _secant_root(first: tuple[float, float], second: tuple[float, float]) -> float:
    (x0, y0), (x1, y1) = first, second
    return x1 - y1 * (x1 - x0) / (y1 - y0) if y0 != y1 else math.nan


def last_step_below(beta: float, step: float) -> float:
    """Where a walk of fixed steps from 0 stops. ESS only falls as β rises, so no walk is needed."""
    steps = np.floor(beta / step * (1 + 1e-14))  # 0.3 / 0.1 falls just short of 3
    return float(min(steps * step, beta))
