"""What a weighted batch is for: the paper's three outputs, a vote and an estimate."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hybrid_icfa.focusing.ess import Floats

A = TypeVar("A", bound=Hashable)


def select(weights: Floats) -> int:
    """The index of the top weight; the earliest of a tie."""
    return int(np.argmax(weights))


def resample(weights: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """Independent draws by weight. Over independent samples from P0 they approach P_β."""
    return [int(index) for index in rng.choice(weights.size, size=count, p=weights / weights.sum())]


def refine(weights: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """The parents of `count` children, by systematic resampling.

    Each candidate gets its expected number of children rounded up or down, so that a small round
    is never wasted on an unlucky draw.
    """
    edges = np.cumsum(weights)
    points = (np.arange(count) + 1 - rng.random()) / count * edges[-1]
    return [int(index) for index in np.searchsorted(edges, points)]


def vote(answers: Sequence[A | None], weights: Floats) -> A | None:
    """The answer with the most weight; the earliest of a tie. `None` abstains."""
    totals: defaultdict[A, float] = defaultdict(float)
    for answer, weight in zip(answers, weights, strict=True):
        if answer is not None:
            totals[answer] += weight
    return max(totals, key=lambda answer: round(totals[answer], 12), default=None)


def lead_confidence(first: int, second: int) -> float:
    """The chance, under a flat prior, that an answer with `first` votes is likelier than one with `second`.

    This is the Beta rule of Adaptive-Consistency (Aggarwal et al., 2023), as a binomial sum.
    """
    tosses = first + second + 1
    return 1 - sum(math.comb(tosses, heads) for heads in range(second + 1)) / (1 << tosses)


def estimate(values: ArrayLike, weights: Floats) -> float:
    """The self-normalised estimate of E[f] under P_β, from f's value on each candidate."""
    counted = weights > 0
    return float(np.average(np.asarray(values, dtype=np.float64)[counted], weights=weights[counted]))
