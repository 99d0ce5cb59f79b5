"""How Algorithm 1's weights enter PPO's update: through the advantages, and nowhere else."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hybrid_icfa.rl.episodes import Finished


def step_weights(
    shape: tuple[int, ...], episodes: Sequence[Finished], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each step gets its episode's weight, scaled so that equal weights are 1. Other steps get 1."""
    by_step = np.ones(shape)
    for episode, weight in zip(episodes, weights * len(episodes), strict=True):
        by_step[episode.steps, episode.env] = weight
    return by_step


def focus_advantages(
    advantages: NDArray[np.float32], weights: NDArray[np.float64], likelihood_coef: float
) -> NDArray[np.float32]:
    """W·A + λ·std(A)·(W − 1), for step weights W.

    The gradient of the weighted log-likelihood, Σ W·log π, is the policy gradient with W in place of
    the advantage. So the second term adds that likelihood to the loss, inside PPO's clipping. Taking
    away 1 leaves its expectation as it is, and std(A) frees λ from the rewards' scale.
    """
    spread = float(advantages.std()) or 1.0
    return (weights * advantages + likelihood_coef * spread * (weights - 1)).astype(np.float32)
