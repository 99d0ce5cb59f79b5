"""llama.cpp's default sampling: top-k, top-p, min-p and only then temperature."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evals.batch_server.kernels import call

TOP_K, TOP_P, MIN_P = 40, 0.95, 0.05
FORBIDDEN = -1e30  # a logit; the kernels are compiled for finite numbers


class Likeliest(NamedTuple):
    """The top-k next tokens, best first."""

    tokens: np.ndarray
    logprobs: np.ndarray


class Bias(NamedTuple):
    tokens: np.ndarray
    amounts: np.ndarray

    @classmethod
    def of(cls, amounts: Mapping[int, float]) -> "Bias":
        return cls(np.array(list(amounts)), np.array(list(amounts.values()), np.float32))

    def added_to(self, logits: np.ndarray) -> np.ndarray:
        biased = logits.copy()
        biased[self.tokens] += self.amounts
        return biased


def likeliest(logits: np.ndarray) -> Likeliest:
    top = Likeliest(np.empty(TOP_K, np.int32), np.empty(TOP_K, np.float32))
    call("likeliest", np.ascontiguousarray(logits, np.float32), len(logits), TOP_K, *top)
    return top


def sample(options: Likeliest, temperature: float, draw: float) -> int:
    """The token for a draw from [0, 1). A temperature of 0 takes the likeliest."""
    if not temperature:
        return int(options.tokens[0])
    odds = np.exp(options.logprobs - options.logprobs[0], dtype=np.float64)
    kept = (odds.cumsum() - odds < TOP_P * odds.sum()) & (odds >= MIN_P)
    totals = (odds[kept] ** (1 / temperature)).cumsum()
    return int(options.tokens[totals.searchsorted(draw * totals[-1])])
