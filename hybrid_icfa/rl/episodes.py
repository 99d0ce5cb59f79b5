"""Whole episodes, pieced together from a vector environment's steps and across rollouts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Observations = NDArray[Any] | dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Episode:
    """A finished episode, as a score function sees it.

    `observations` are as the policy saw them, with one more than there are steps: the final one.
    `actions` are as the environment got them, and `rewards` are from before any `VecNormalize`.
    """

    observations: Observations
    actions: NDArray[Any]
    rewards: NDArray[np.float64]
    infos: Sequence[dict[str, Any]]


class Finished(NamedTuple):
    """`steps` are the episode's rows in this rollout. It may have begun in an earlier one."""

    env: int
    steps: slice
    total_reward: float
    episode: Episode | None


class Recorder:
    """Keeps each environment's running return, and its steps too if `keep_steps`.

    `at_start` says which environments are at an episode's start. The others' first episodes would be
    seen only in part, so they are passed over.
    """

    def __init__(self, at_start: NDArray[Any], keep_steps: bool) -> None:
        self.keep_steps = keep_steps
        self._whole = at_start.astype(bool)
        self._returns = np.zeros(at_start.size)
        self._steps: list[list[tuple[Any, ...]]] = [[] for _ in at_start]
        self.start_rollout()

    def start_rollout(self) -> None:
        self.finished: list[Finished] = []
        self._row = 0
        self._first_rows = [0] * self._whole.size

    def add(
        self,
        observations: Observations,
        actions: NDArray[Any],
        rewards: NDArray[Any],
        dones: NDArray[np.bool_],
        infos: Sequence[dict[str, Any]],
    ) -> None:
        self._row += 1
        self._returns += rewards
        if self.keep_steps:
            taken = zip(_unstack(observations), actions, rewards.tolist(), infos, strict=True)
            for steps, step in zip(self._steps, taken, strict=True):
                steps.append(step)
        for env in dones.nonzero()[0].tolist():
            if self._whole[env]:
                episode = _episode(self._steps[env]) if self.keep_steps else None
                rows = slice(self._first_rows[env], self._row)
                self.finished.append(Finished(env, rows, float(self._returns[env]), episode))
            self._whole[env], self._returns[env] = True, 0
            self._steps[env], self._first_rows[env] = [], self._row


def _episode(steps: list[tuple[Any, ...]]) -> Episode:
    seen, actions, rewards, infos = zip(*steps, strict=True)
    observations = _stack([*seen, infos[-1]["terminal_observation"]])
    return Episode(observations, np.array(actions), np.array(rewards), infos)


def _unstack(batch: Observations) -> list[Any]:
    if isinstance(batch, dict):
        return [dict(zip(batch, parts, strict=True)) for parts in zip(*batch.values(), strict=True)]
    return list(batch)


def _stack(rows: list[Any]) -> Observations:
    if isinstance(rows[0], dict):
        return {key: np.array([row[key] for row in rows]) for key in rows[0]}
    return np.array(rows)
