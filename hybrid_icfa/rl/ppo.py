"""PPO whose update is focused on the rollout's best episodes."""

import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback

from hybrid_icfa.errors import InputError, require_count, require_number
from hybrid_icfa.focusing import focus_weights
from hybrid_icfa.focusing.weights import check_settings
from hybrid_icfa.rl.advantages import focus_advantages, step_weights
from hybrid_icfa.rl.episodes import Episode, Finished, Recorder


class IcfaPPO(PPO):
    """Scores each rollout's finished episodes, weighs them by Algorithm 1, and updates by those weights.

    Takes all of PPO's arguments, and these:

    Args:
        score: A function from an `Episode` to a number, higher being better, or to `None` or NaN for
            "could not score". The default is the episode's undiscounted return.
        rho: The ESS floor, as a fraction of the scored episodes.
        beta_max: A cap on β, per unit of score. 0 gives plain PPO, bit for bit.
        weight_clip: The most that one episode may weigh, as a multiple of the equal weight.
        temper: Raise the weights to this power before clipping.
        likelihood_coef: The strength of the weighted likelihood term. 0 only weights the advantages.
        patience: Fall back to plain PPO after this many rollouts with no new best mean return, until
            there is one. A guard against a score that misleads.
    """

    def __init__(
        self,
        policy: str | type[ActorCriticPolicy],
        env: GymEnv | str,
        *args: Any,
        score: Callable[[Episode], float | None] | None = None,
        rho: float = 0.5,
        beta_max: float | None = None,
        weight_clip: float | None = None,
        temper: float = 1.0,
        likelihood_coef: float = 1.0,
        patience: int | None = None,
        **kwargs: Any,
    ) -> None:
        self.score = score
        self.rho = rho
        self.beta_max = beta_max
        self.weight_clip = weight_clip
        self.temper = temper
        self.likelihood_coef = likelihood_coef
        self.patience = patience
        self._recorder: Recorder | None = None
        self._best_return, self._stalled = -math.inf, 0
        super().__init__(policy, env, *args, **kwargs)

    def _setup_model(self) -> None:
        # Checked here because `load` also comes this way, with any settings that it was told to change.
        if self.weight_clip is not None:
            require_number("weight_clip", self.weight_clip, low=1)
        check_settings(self.rho, self.beta_max, step=None, clip=self.weight_clip, temper=self.temper)
        require_number("likelihood_coef", self.likelihood_coef)
        if self.patience is not None:
            require_count("patience", self.patience)
        if self.score is not None and not callable(self.score):
            raise InputError(f"score must be a function of an Episode, or None, not {self.score!r}")
        super()._setup_model()

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        reset_num_timesteps: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> tuple[int, BaseCallback]:
        if reset_num_timesteps:
            self._best_return, self._stalled = -math.inf, 0
        if reset_num_timesteps or self._last_obs is None:  # SB3 is about to reset the environments
            self._recorder = None
        theirs = [ConvertCallback(callback)] if callback is None or callable(callback) else callback
        # Ours goes first, so that the user's callbacks see the focused advantages.
        both = [_Focusing(), *(theirs if isinstance(theirs, list) else [theirs])]
        return super()._setup_learn(total_timesteps, both, reset_num_timesteps, *args, **kwargs)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_recorder"]

    def _focus(self, finished: list[Finished]) -> None:
        beta_max = 0.0 if self._out_of_patience(finished) else self.beta_max
        scores = [
            self.score(one.episode) if self.score and one.episode else one.total_reward for one in finished
        ]
        focused = focus_weights(
            scores or [None], self.rho, beta_max, clip=self.weight_clip, temper=self.temper
        )
        scored = np.flatnonzero(~np.isnan(np.array(scores, dtype=float)))
        buffer = self.rollout_buffer
        weights = np.ones(buffer.advantages.shape)
        if focused.beta > 0:
            weights = step_weights(weights.shape, [finished[i] for i in scored], focused.weights[scored])
            buffer.advantages = focus_advantages(buffer.advantages, weights, self.likelihood_coef)
        self.logger.record("icfa/beta", focused.beta)
        self.logger.record("icfa/ess", focused.ess if scored.size else 0.0)
        self.logger.record("icfa/episodes", scored.size)
        self.logger.record("icfa/max_weight", float(weights.max()))

    def _out_of_patience(self, finished: list[Finished]) -> bool:
        if finished:
            mean = statistics.fmean(one.total_reward for one in finished)
            self._stalled = 0 if mean > self._best_return else self._stalled + 1
            self._best_return = max(mean, self._best_return)
        return self.patience is not None and self._stalled >= self.patience


class _Focusing(BaseCallback):
    """Records each step before SB3 adds its time-limit bootstrap to the reward, and focuses at the end."""

    model: IcfaPPO

    def _on_rollout_start(self) -> None:
        model, keep_steps = self.model, self.model.score is not None
        if model._recorder is None or model._recorder.keep_steps != keep_steps:
            model._recorder = Recorder(np.asarray(model._last_episode_starts), keep_steps)
        self.recorder = model._recorder
        self.recorder.start_rollout()

    def _on_step(self) -> bool:
        step, normalizer = self.locals, self.model.get_vec_normalize_env()
        rewards = normalizer.get_original_reward() if normalizer else step["rewards"]
        assert self.model._last_obs is not None
        self.recorder.add(
            self.model._last_obs, step["clipped_actions"], rewards, step["dones"], step["infos"]
        )
        return True

    def _on_rollout_end(self) -> None:
        self.model._focus(self.recorder.finished)
