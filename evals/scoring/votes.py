"""What the vote experiments share: the three ways to choose, and how they are compared."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from hybrid_icfa import Score, rerank
from hybrid_icfa.evaluation.report.statistics import mean_interval
from hybrid_icfa.scorers.calibration import Calibration
from hybrid_icfa.scorers.fitting import Evidence, Labelled, fit


class Problem(NamedTuple):
    texts: Sequence[str]
    answers: Sequence[Hashable]
    scores: Sequence[float]
    key: Hashable


def majority(problem: Problem) -> float:
    """The chance of being right, with ties broken at random."""
    votes = Counter(answer for answer in problem.answers if answer is not None)
    return _chance([answer for answer, count in votes.items() if count == max(votes.values())], problem.key)


def best_of_n(problem: Problem) -> float:
    """Among the candidates that give an answer."""
    scored = [pair for pair in zip(problem.scores, problem.answers, strict=True) if pair[1] is not None]
    top = max((score for score, _ in scored), default=None)
    return _chance([answer for score, answer in scored if score == top], problem.key)


def our_vote(problem: Problem, calibration: Calibration | None = None) -> float:
    read = dict(zip(problem.texts, problem.answers, strict=True)).get
    result = rerank(problem.texts, scores={"scorer": problem.scores}, answer=read, calibration=calibration)
    return float(result.answer == problem.key)


def calibrated_on(problems: Sequence[Problem]) -> tuple[Calibration, Evidence]:
    labelled = [
        [
            Labelled({"scorer": Score(score)}, answer == problem.key)
            for score, answer in zip(problem.scores, problem.answers, strict=True)
        ]
        for problem in problems
    ]
    calibration, evidence = fit(labelled)
    return calibration, evidence["scorer"]


def points(solved: Sequence[float], baseline: Sequence[float]) -> str:
    """The paired difference in accuracy, with its 95% interval."""
    gains = 100 * np.subtract(solved, baseline)
    low, high = mean_interval(gains)
    return f"{gains.mean():+.1f} [{low:+.1f}, {high:+.1f}]"


def _chance(tied: Sequence[Hashable], key: Hashable) -> float:
    return tied.count(key) / max(len(tied), 1)
