"""Builders of small runs, for the report's tests."""

from hybrid_icfa.evaluation.records import Attempt, Setup
from hybrid_icfa.evaluation.report import write_report
from hybrid_icfa.values import Candidate, Result, Usage


def result(text, **fields):
    defaults = {
        "passed": None,
        "stop_reason": "done",
        "usage": Usage(),
        "warnings": [],
        "criteria": [],
        "rounds": [],
        "candidates": [Candidate(id=0, text=text, round=1, move="fresh", weight=1)],
    }
    return Result(text=text, **defaults | fields)


def attempt(problem, strategy, correct=True, cost=10, **fields):
    defaults = {
        "prompt": f"Solve {problem}.",
        "usage": Usage(completion_tokens=cost, requests=1),
        "seconds": 0.5,
        "result": None if "error" in fields else result(f"{strategy} on {problem}"),
    }
    return Attempt(problem=str(problem), strategy=strategy, correct=correct, **defaults | fields)


def series(strategy, outcomes, cost=10):
    """`outcomes` has a 1 for each problem solved, and a 0 for each other."""
    return [attempt(n, strategy, outcome == "1", cost + n % 3) for n, outcome in enumerate(outcomes)]


def report(folder, attempts, *, baseline=None, **fields):
    defaults = {
        "task": "sums",
        "problems": len({each.problem for each in attempts}),
        "model": "mock",
        "seed": 0,
        "budget": {"tokens": 100},
        "strategies": {each.strategy: {} for each in attempts},
    }
    return write_report(folder, Setup(**defaults | fields), lambda: iter(attempts), baseline=baseline)
