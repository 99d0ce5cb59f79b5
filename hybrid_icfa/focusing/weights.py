"""Algorithm 1: self-normalised weights, focused as far as the ESS floor allows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hybrid_icfa.errors import InputError, require_number
from hybrid_icfa.focusing.ess import Floats, boltzmann, effective_sample_size, largest_beta, last_step_below

_LARGEST_SCORE = 1e200


@dataclass(frozen=True, eq=False)
class Focused:
    """Weights that sum to 1, the β behind them, and their effective sample size."""

    weights: Floats
    beta: float
    ess: float


def focus_weights(
    scores: ArrayLike | Sequence[float | None],
    rho: float = 0.5,
    beta_max: float | None = None,
    *,
    step: float | None = None,
    clip: float | None = None,
    temper: float = 1.0,
) -> Focused:
    """Weights ∝ exp(β·score), at the largest β that keeps ESS ≥ ρM for the M scored candidates.

    Args:
        scores: Higher is better, on any scale. `None`, NaN and -inf get no weight and do not count
            in M. If nothing is scored, the weights are equal.
        rho: The ESS floor, as a fraction of M.
        beta_max: A cap on β, per unit of score. β also stops where raising it would change nothing.
        step: Raise β in steps of this size, in place of a binary search.
        clip: The most that one weight may be, as a multiple of the equal weight 1/M.
        temper: Raise the weights to this power before clipping.
    """
    check_settings(rho, beta_max, step=step, clip=clip, temper=temper)
    values = _as_floats(scores)
    scored = values > -np.inf  # which NaN is not
    if not scored.any():
        return Focused(np.full(values.size, 1 / values.size), 0.0, float(values.size))

    known = values if scored.all() else values[scored]
    if (best := known.max()) > _LARGEST_SCORE or known.min() < -_LARGEST_SCORE:
        raise InputError("scores must lie between -1e200 and 1e200")
    gaps = known - best
    beta = largest_beta(gaps, rho * gaps.size, beta_max)
    if step is not None:
        beta = last_step_below(beta, step)
    shares = boltzmann(gaps, beta * temper)
    if clip is not None:
        shares = _clipped(shares, clip / gaps.size)
    ess = effective_sample_size(shares)
    if clip is None:
        shares /= shares.sum()  # in place, since a new array of a million costs as much as two passes
    return Focused(shares if known is values else _spread(shares, scored), beta, ess)


def check_settings(
    rho: float, beta_max: float | None, *, step: float | None, clip: float | None, temper: float
) -> None:
    require_number("rho", rho, high=1, above_low=True)
    require_number("temper", temper, high=1, above_low=True)
    if beta_max is not None and beta_max != np.inf:
        require_number("beta_max", beta_max)
    if step is not None:
        require_number("step", step, above_low=True)
    if clip is not None:
        require_number("clip", clip, low=1)


def _as_floats(scores: ArrayLike | Sequence[float | None]) -> Floats:
    try:
        values = np.asarray(scores, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must be numbers or None: {error}") from error
    if values.ndim != 1 or values.size == 0:
        raise InputError(f"scores must be a flat list of one or more numbers, not of shape {values.shape}")
    return values


def _spread(weights: Floats, scored: NDArray[np.bool_]) -> Floats:
    """With a zero for each candidate that has no score."""
    spread = np.zeros(scored.size)
    spread[scored] = weights
    return spread


def _clipped(shares: Floats, cap: float) -> Floats:
    """Hold the largest weights at `cap`, and share what is left among the rest in proportion."""
    shares = np.maximum(shares, 1e-300)  # an underflowed weight must still be able to take a share
    falling = np.sort(shares)[::-1]
    # scales[k] normalises the rest when the k largest are held at the cap.
    scales = (1 - cap * np.arange(shares.size)) / np.cumsum(falling[::-1])[::-1]
    fits = falling * scales <= cap * (1 + 1e-9)
    weights = np.minimum(shares * scales[np.argmax(fits)], cap)
    return weights / weights.sum()  # type: ignore[no-any-return]
