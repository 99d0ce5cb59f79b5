import csv
import itertools
import math

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback, StopTrainingOnRewardThreshold
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from hybrid_icfa import focus_weights
from hybrid_icfa.errors import InputError
from hybrid_icfa.rl import IcfaPPO, SparseGrid

SMALL = {"n_epochs": 1, "policy_kwargs": {"net_arch": [8]}, "seed": 0, "device": "cpu"}


class Scripted(gymnasium.Env):
    """Plays (length, return) episodes in turn, each ended by a time limit. It observes its step count."""

    observation_space = Box(0, 100, (1,))
    action_space = Discrete(2)

    def __init__(self, *episodes):
        self.episodes = itertools.cycle(episodes)

    def reset(self, *, seed=None, options=None):
        self.length, self.total = next(self.episodes)
        self.steps = 0
        return np.float32([0]), {}

    def step(self, action):
        self.steps += 1
        info = {"action": action}
        return np.float32([self.steps]), self.total / self.length, False, self.steps == self.length, info


class Watch(BaseCallback):
    """Keeps what a user's callback sees at the end of each rollout."""

    def __init__(self):
        super().__init__()
        self.logs, self.plain, self.focused = [], [], []

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        buffer = self.model.rollout_buffer
        self.logs.append(
            {key.removeprefix("icfa/"): value for key, value in self.logger.name_to_value.items()}
        )
        self.plain.append(buffer.returns - buffer.values)
        self.focused.append(buffer.advantages.copy())

    def weights(self, rollout):
        return (self.focused[rollout] / self.plain[rollout]).T

    def logged(self, key):
        return [log[key] for log in self.logs]


def small(env, n_steps, algorithm=IcfaPPO, policy="MlpPolicy", **settings):
    return algorithm(policy, env, n_steps=n_steps, batch_size=n_steps, **SMALL | settings)


def watched(env, n_steps, rollouts=1, **settings):
    model = small(env, n_steps, **{"likelihood_coef": 0} | settings)
    model.learn(rollouts * n_steps * model.n_envs, watch := Watch())
    return watch


def parameters(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters())


def progress(episode):
    return episode.infos[-1]["progress"]


@pytest.mark.parametrize(("name", "settings"), [("CartPole-v1", {}), ("Pendulum-v1", {"use_sde": True})])
def test_with_no_focus_it_is_ppo_bit_for_bit(name, settings):
    def trained(algorithm, **more):
        env = make_vec_env(name, 3, env_kwargs={"max_episode_steps": 20})
        return parameters(small(env, 32, algorithm, **settings, **more).learn(288))

    plain = trained(PPO)
    assert torch.equal(trained(IcfaPPO, beta_max=0), plain)
    assert torch.equal(trained(IcfaPPO, score=lambda episode: 7), plain)
    assert not torch.equal(trained(IcfaPPO), plain)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"rho": 0.9}, {"rho": 0.9}),
        ({"beta_max": 0.1}, {"beta_max": 0.1}),
        ({"weight_clip": 1.5, "temper": 0.8}, {"clip": 1.5, "temper": 0.8}),
    ],
)
def test_steps_get_their_episodes_weight_from_algorithm_1(ours, theirs):
    envs = DummyVecEnv([lambda: Scripted((2, 1), (4, 8)), lambda: Scripted((3, 2), (3, 4))])
    watch = watched(envs, 6, **ours)
    focused = focus_weights([1, 8, 2, 4], **theirs)
    assert watch.weights(0).ravel() == pytest.approx(np.repeat(4 * focused.weights, [2, 4, 3, 3]), rel=1e-4)
    expected = {"beta": focused.beta, "ess": focused.ess, "episodes": 4, "max_weight": 4 * focused.weights[1]}
    assert watch.logs[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("score", [None, lambda episode: episode.rewards.sum()])
def test_a_cut_episode_is_neutral_until_it_ends_and_is_then_scored_whole(score):
    watch = watched(Scripted((2, 2), (2, 4), (4, 8)), 6, rollouts=2, beta_max=0.1, score=score)
    first, second = (focus_weights(scores, beta_max=0.1).weights for scores in ([2, 4], [8, 2, 4]))
    assert watch.weights(0)[0] == pytest.approx(np.repeat([*2 * first, 1], 2), rel=1e-4)
    assert watch.weights(1)[0] == pytest.approx(np.repeat(3 * second, 2), rel=1e-4)


def test_a_rollout_in_which_nothing_ends_is_plain_ppo():
    watch = watched(Scripted((9, 1)), 4, rollouts=3, likelihood_coef=1)
    assert watch.logged("episodes") == watch.logged("ess") == [0, 0, 1]
    assert np.allclose(watch.focused, watch.plain, atol=1e-6)


@pytest.mark.parametrize(
    ("odd", "weights"), [(None, [0, 1, 2]), (math.nan, [0, 1, 2]), (-math.inf, [0, 0, 3])]
)
def test_an_unscored_episode_is_neutral_and_not_the_worst(odd, weights):
    scores = iter([1, odd, 2])
    watch = watched(Scripted((1, 1)), 3, score=lambda episode: next(scores))
    assert watch.weights(0)[0] == pytest.approx(weights, abs=1e-4)


def test_the_likelihood_term_is_scaled_by_the_advantages_spread():
    watch = watched(Scripted((1, 10), (1, 50)), 2, likelihood_coef=3)
    plain = watch.plain[0].ravel()
    assert watch.focused[0].ravel() == pytest.approx([0, 2] * plain + 3 * plain.std() * np.array([-1, 1]))


def test_a_score_function_sees_whole_episodes_with_the_environments_own_rewards():
    envs = VecNormalize(DummyVecEnv([lambda: Scripted((5, 10))] * 2), norm_obs=False)
    watched(envs, 2, rollouts=5, score=(seen := []).append)
    assert len(seen) == 4
    for episode in seen:
        assert episode.observations.ravel().tolist() == [0, 1, 2, 3, 4, 5]
        assert episode.rewards.tolist() == [2] * 5
        assert episode.actions.tolist() == [info["action"] for info in episode.infos]


def test_dict_observations_are_stacked_by_key():
    env = Scripted((2, 1))
    env = gymnasium.wrappers.TransformObservation(env, lambda obs: {"n": obs}, Dict(n=env.observation_space))
    watched(env, 2, policy="MultiInputPolicy", score=(seen := []).append)
    assert seen[0].observations["n"].tolist() == [[0], [1], [2]]


def test_patience_pauses_the_focus_until_the_return_rises():
    returns = [0, 2] * 4 + [0, 4]
    watch = watched(Scripted(*((1, total) for total in returns)), 2, rollouts=5, patience=2)
    assert [beta > 0 for beta in watch.logged("beta")] == [True, True, False, False, True]


def test_learning_in_parts_equals_learning_at_once():
    whole = small("CartPole-v1", 64).learn(192)
    parts = small("CartPole-v1", 64).learn(64).learn(128, reset_num_timesteps=False)
    assert torch.equal(parameters(parts), parameters(whole))


def test_a_new_run_forgets_the_episode_under_way():
    small(Scripted((3, 1)), 4, score=(seen := []).append).learn(4).learn(4)
    assert [episode.rewards.size for episode in seen] == [3, 3]


def test_an_episode_whose_start_was_missed_is_not_scored():
    model = small(Scripted((3, 1)), 4).learn(4)
    model.score = (seen := []).append
    model.learn(8, reset_num_timesteps=False)
    assert [episode.rewards.size for episode in seen] == [3, 3]


def test_it_saves_loads_and_goes_on(tmp_path):
    settings = {
        "rho": 0.7,
        "beta_max": 9,
        "weight_clip": 3,
        "temper": 0.9,
        "likelihood_coef": 2,
        "patience": 5,
    }
    model = small(SparseGrid(4), 64, score=progress, **settings).learn(64)
    model.save(path := tmp_path / "model.zip")

    loaded = IcfaPPO.load(path, make_vec_env(lambda: SparseGrid(4), 2))
    assert {name: getattr(loaded, name) for name in settings} == settings
    assert torch.equal(parameters(loaded), parameters(model))
    loaded.learn(128, watch := Watch(), reset_num_timesteps=False)
    assert watch.logs[0]["beta"] > 0
    assert torch.equal(parameters(PPO.load(path)), parameters(model))
    with pytest.raises(InputError, match="rho"):
        IcfaPPO.load(path, rho=2)


def test_it_loads_a_ppo_model(tmp_path):
    small(Scripted((1, 0)), 4, PPO).save(path := tmp_path / "model.zip")
    IcfaPPO.load(path, Scripted((1, 0), (1, 1))).learn(4, watch := Watch())
    assert watch.logs[0]["beta"] > 0


def test_beta_and_ess_reach_the_log_file(tmp_path):
    model = small(Scripted((1, 0), (1, 1)), 4, beta_max=2)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(4).logger.close()
    (row,) = csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())
    assert float(row["icfa/beta"]) == 2
    assert float(row["icfa/ess"]) == pytest.approx(focus_weights([0, 1, 0, 1], beta_max=2).ess)


def test_every_form_of_callback_can_stop_it():
    def evaluation():
        stop = StopTrainingOnRewardThreshold(0)
        return EvalCallback(make_vec_env("CartPole-v1"), stop, n_eval_episodes=1, eval_freq=5, verbose=0)

    for callback in (evaluation(), [Watch(), evaluation()], lambda local, _: local["n_steps"] < 4):
        assert small("CartPole-v1", 64).learn(64, callback).num_timesteps == 5


@pytest.mark.parametrize(
    "bad",
    [
        {"rho": 0},
        {"beta_max": -1},
        {"weight_clip": 0.5},
        {"temper": 2},
        {"likelihood_coef": math.nan},
        {"patience": 0},
        {"score": "return"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named_at_once(bad):
    with pytest.raises(InputError, match=f"^{next(iter(bad))} must"):
        IcfaPPO("MlpPolicy", "CartPole-v1", **bad)


@pytest.mark.parametrize("score", [lambda episode: "good", lambda episode: episode.rewards])
def test_a_score_that_is_no_number_is_named(score):
    with pytest.raises(InputError, match="scores must be"):
        watched(Scripted((2, 1)), 4, score=score)


@pytest.mark.parametrize("direction", [1, -1])
def test_the_score_steers_the_policy_where_no_reward_is_ever_paid(direction):
    corridor = gymnasium.wrappers.TransformReward(SparseGrid("......S.....G", max_steps=6), lambda _: 0)
    settings = {"learning_rate": 0.02, "likelihood_coef": 16}
    model = small(corridor, 120, score=lambda episode: direction * progress(episode), **settings)
    action, _ = model.learn(1200).predict(corridor.reset()[0], deterministic=True)
    assert action == {1: 1, -1: 3}[direction]
