import math
import runpy
import sys

import numpy as np
import pytest

from evals.claims import arms, headline, methods
from hybrid_icfa import MockModel
from hybrid_icfa.evaluation.tasks import load_task
from hybrid_icfa.evaluation.tasks.checking import checked_problem


def test_cost_to_match_gives_up_at_the_least_cost_that_solves_as_many():
    ours, theirs = np.array([10, 30, 50, 90]), np.array([100, 100, 100, 100])
    solves = np.array([1, 1, 1, 0])
    assert headline.cost_to_match(ours, solves, theirs, np.array([1, 1, 0, 0])) == (10 + 3 * 30) / 400
    assert math.isnan(headline.cost_to_match(ours, solves, theirs, np.ones(4)))


@pytest.mark.parametrize("wording", methods.WORDINGS)
def test_every_wording_states_the_words_and_the_limit(wording):
    (problem,) = load_task("keywords", limit=1)
    words = problem.question.prompt.rpartition(": ")[2].rstrip(".").split(", ")
    prompt = methods.reworded(methods.WORDINGS[wording], problem).question.prompt
    assert all(part in prompt for part in [*words, "25 words"])


def graded_by_checks(task, limit, **_):
    """A mock's sentence would not clear the task's own grader."""
    problems = load_task("keywords", limit=limit)
    return [checked_problem(each.id, each.question.prompt, each.question.scorers) for each in problems]


@pytest.fixture
def experiment(monkeypatch, tmp_path, capsys):
    """Runs one on a mock. It returns what was printed, and how many prompts have been sent so far."""

    def sentence(prompt):
        words = prompt.rpartition("words: ")[2].partition(".")[0].split(", ")
        return "We saw the {} next to some {}, and then they had a {} that would {} all day.".format(*words)

    def run(name, *flags):
        monkeypatch.setattr(sys, "argv", [name, "--limit", "2", "--out", str(tmp_path), *flags])
        runpy.run_path(f"{arms.__file__.removesuffix('arms.py')}{name}.py", run_name="__main__")
        return capsys.readouterr().out, len(model.prompts)

    model = MockModel(sentence)
    monkeypatch.setattr(arms, "COMMITTED", tmp_path / "outcomes")
    monkeypatch.setattr(arms, "_load_model", lambda *address: model)
    monkeypatch.setattr(arms, "load_task", graded_by_checks)
    return run


@pytest.mark.parametrize(
    ("name", "row"),
    [("headline", "| hybrid | 100%"), ("instructions", "| retry | 100%"), ("ablations", "| greedy | 100%")],
)
def test_an_experiment_runs_and_then_reports_from_what_it_stored(name, row, experiment):
    printed, prompts = experiment(name)
    assert row in printed
    assert experiment(name, "--stored") == (printed, prompts)


def test_the_chart_shows_the_methods_that_ran(experiment, tmp_path):
    pytest.importorskip("matplotlib")
    experiment("headline", "--no-retry", "--chart", str(tmp_path / "chart.svg"))
    chart = (tmp_path / "chart.svg").read_text(encoding="utf-8")
    assert [f">{name}<" in chart for name in ("hybrid", "best-of-100", "retry")] == [True, True, False]
