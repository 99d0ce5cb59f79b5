import ast
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples import icfa_demo as demo
from hybrid_icfa import focus_weights


@given(
    levels=st.lists(st.integers(-30, 30), min_size=1, max_size=40),
    scale=st.sampled_from([1e-6, 0.2, 1e6]),
    power=st.sampled_from([1, 3]),
    rho=st.sampled_from([0.3, 0.5, 0.7]),
)
def test_its_weights_equal_the_packages(levels, scale, power, rho):
    scores = scale * np.array(levels) ** power
    assert demo.focus_weights(scores, rho) == pytest.approx(focus_weights(scores, rho).weights, abs=1e-7)


def test_it_needs_only_numpy_and_torch():
    nodes = list(ast.walk(ast.parse(Path(demo.__file__).read_text(encoding="utf-8"))))
    used = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    used |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert used - sys.stdlib_module_names == {"numpy", "torch"}


def test_only_the_loop_beats_best_of_100():
    best_of_100, one_round, loop = demo.text_experiment(problems=40).values()
    assert one_round < best_of_100 < loop


def test_equal_weights_leave_ppo_as_it_is(monkeypatch):
    shaped = demo.steps_to_solve(demo.Arm(shaped=True), seed=0)
    monkeypatch.setattr(demo, "focus_weights", lambda scores: np.full(len(scores), 1 / len(scores)))
    assert demo.steps_to_solve(demo.Arm(focus_on="progress", shaped=True), seed=0) == shaped < 10_000


def test_focusing_on_progress_solves_the_grid_before_ppo(monkeypatch):
    monkeypatch.setattr(demo, "STEP_LIMIT", 10_000)
    plain, focused = (
        np.median([demo.steps_to_solve(arm, seed) for seed in range(3)])
        for arm in (demo.Arm(), demo.Arm(focus_on="progress"))
    )
    assert focused < plain


def test_it_prints_every_arm(monkeypatch, capsys):
    monkeypatch.setattr(demo, "STEP_LIMIT", 1000)
    demo.main(problems=2, seeds=1)
    printed = capsys.readouterr().out
    assert all(name in printed for name in ["best-of-100", *demo.ARMS])
