import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybrid_icfa import InputError, focus_weights
from hybrid_icfa.focusing import ess as solver

# Cubes are skewed, which a sign error cannot hide behind; small integers give ties and shift exactly.
batches = st.lists(st.integers(-20, 60).map(lambda n: float(n**3)), min_size=1, max_size=40).map(np.array)
scales = st.sampled_from([1e-6, 1e-3, 1, 1e3, 1e6])
rhos = st.floats(0.01, 1)
options = st.fixed_dictionaries(
    {
        "step": st.none() | st.floats(1e-9, 1),
        "clip": st.none() | st.floats(1, 10),
        "temper": st.just(1.0) | st.floats(0.1, 1),
    }
)


def ess(weights):
    return np.sum(weights) ** 2 / np.sum(np.square(weights))


@given(batches, scales, rhos, options)
def test_ess_never_falls_below_the_floor(scores, scale, rho, options):
    focused = focus_weights(scores * scale, rho, **options)
    assert focused.weights.sum() == pytest.approx(1)
    assert focused.ess == pytest.approx(ess(focused.weights))
    assert focused.ess >= rho * len(scores) * (1 - 1e-12)


@given(st.lists(st.floats(-1e200, 1e200), min_size=1, max_size=12), rhos)
def test_the_floor_holds_for_any_floats(scores, rho):
    assert ess(focus_weights(scores, rho).weights) >= rho * len(scores) * (1 - 1e-12)


@given(batches, scales, rhos, options)
def test_order_is_kept(scores, scale, rho, options):
    weights = focus_weights(scores * scale, rho, **options).weights
    assert (np.diff(weights[np.argsort(scores)]) >= 0).all()


@given(batches, rhos, st.integers(-(10**9), 10**9), options)
def test_a_shift_changes_nothing(scores, rho, shift, options):
    shifted, plain = focus_weights(scores + shift, rho, **options), focus_weights(scores, rho, **options)
    assert (shifted.beta, shifted.weights.tolist()) == (plain.beta, plain.weights.tolist())


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 1, 1e3, 1e6])
def test_one_pass_in_sixteen_has_its_closed_form_at_any_scale(scale):
    odds = (30 + math.sqrt(900 + 4 * 7 * 105)) / 14  # the root of (u + 15)² = 8 (u² + 15)
    focused = focus_weights([scale] + [0] * 15)
    assert focused.beta * scale == pytest.approx(math.log(odds))
    assert focused.weights[0] == pytest.approx(odds / (odds + 15))
    assert focused.ess == pytest.approx(8)


def test_an_outlier_does_not_stop_the_rest_being_told_apart():
    assert focus_weights([-1e6, 1e-6, 2e-6, 3e-6]).ess == pytest.approx(2)


@pytest.mark.parametrize("seed", range(10))
def test_fixed_steps_stop_where_the_papers_loop_does(seed):
    scores = np.random.default_rng(seed).exponential(size=16)
    steps = 0
    while ess(np.exp((steps + 1) * 0.05 * scores)) >= 8:
        steps += 1
    assert focus_weights(scores, step=0.05).beta == pytest.approx(steps * 0.05)


@given(batches, scales, rhos)
def test_no_larger_beta_holds_the_floor_unless_it_changes_nothing(scores, scale, rho):
    focused = focus_weights(scores * scale, rho)
    at_the_limit = max(rho * len(scores), (scores == scores.max()).sum())
    assert focused.ess == pytest.approx(at_the_limit, rel=1e-8)


def test_a_large_batch_takes_few_passes(monkeypatch):
    passes, ess_at = [], solver._ess_at
    monkeypatch.setattr(solver, "_ess_at", lambda beta, gaps: passes.append(beta) or ess_at(beta, gaps))
    assert focus_weights(np.random.default_rng(0).exponential(size=50_000)).ess == pytest.approx(25_000)
    assert len(passes) <= 12


def test_beta_max_caps_beta():
    focused = focus_weights([0, 1, 2], rho=0.1, beta_max=0.3, step=0.1)
    assert focused.beta == 0.3
    assert focused.weights == pytest.approx(np.exp([0, 0.3, 0.6]) / np.exp([0, 0.3, 0.6]).sum())
    assert focus_weights([0, 5], beta_max=0).weights.tolist() == [0.5, 0.5]


def test_tempering_is_a_power_of_the_weights():
    roots = np.sqrt(focus_weights([0, 1, 5, 2]).weights)
    assert focus_weights([0, 1, 5, 2], temper=0.5).weights == pytest.approx(roots / roots.sum())


def test_clipping_holds_after_normalising():
    weights = focus_weights(np.log([100, 30, 2, 1]), rho=0.01, beta_max=1, clip=1.6).weights
    assert weights == pytest.approx([0.4, 0.4, 0.4 / 3, 0.2 / 3])


@given(batches, rhos, st.floats(1, 5))
def test_no_weight_exceeds_the_clip(scores, rho, clip):
    assert focus_weights(scores, rho, clip=clip).weights.max() <= clip / len(scores) * (1 + 1e-6)


@pytest.mark.parametrize(
    ("scores", "weights"),
    [
        ([7], [1]),
        ([3, 3, 3, 3], [0.25] * 4),
        ([1, 1, 1, 0], [1 / 3, 1 / 3, 1 / 3, 0]),
        ([-2, None, -2, math.nan, -math.inf], [0.5, 0, 0.5, 0, 0]),
        ([None, None], [0.5, 0.5]),
    ],
)
def test_ties_single_and_unscored_candidates(scores, weights):
    focused = focus_weights(scores)
    assert focused.weights == pytest.approx(weights)
    assert math.isfinite(focused.beta)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"scores": []}, "one or more"),
        ({"scores": [[1, 2]]}, "flat list"),
        ({"scores": ["good"]}, "numbers"),
        ({"scores": [math.inf]}, "between"),
        ({"rho": 0}, "rho"),
        ({"rho": 1.5}, "rho"),
        ({"beta_max": -1}, "beta_max"),
        ({"step": 0}, "step"),
        ({"clip": 0.5}, "clip"),
        ({"temper": math.nan}, "temper"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        focus_weights(**{"scores": [1, 2], **arguments})
