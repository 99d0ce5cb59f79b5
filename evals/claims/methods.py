"""Each method's settings and prompt on the sentence tasks.

`BEST` holds the defaults. Choose each method's own with `evals.claims.tune` before reporting a comparison.
"""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from evals.claims.arms import Arm
from hybrid_icfa import Budget, Strategy
from hybrid_icfa.evaluation import Problem
from hybrid_icfa.evaluation.plan import OwnStrategy

PROBLEMS = {"commongen-8": 150, "commongen-lite": 300, "e2e": 150}
MAX_TOKENS = {"commongen-8": 64, "commongen-lite": 48, "e2e": 110}  # just over the task's word limit
EQUAL_COST = {"commongen-8": 1000, "commongen-lite": 300}

_USE = "Use all of these words: {words}."
WORDINGS = {
    "base": "Write one natural sentence of at most {most} words about an everyday scene.\n" + _USE,
    "short": "Write one sentence of at most {most} words.\n" + _USE,
    "first": _USE + "\nWrite one sentence of at most {most} words.",
    "inline": "Write a single sentence (at most {most} words) that includes the words {words}.",
    "quoted": "Write one sentence of at most {most} words. "
    "Your answer must include the following keywords: {quoted}.",
    "concepts": "Concepts: {words}\nWrite one sentence of at most {most} words that uses every concept.",
    "shot": "Write one sentence of at most {most} words that uses all the words.\n"
    "Words: apple, basket, pick, tree\n"
    "Sentence: A girl picks an apple from the tree and drops it in her basket.\nWords: {words}\nSentence:",
}
BEST = {"best_of_n": ("base", 0.8), "retry": ("base", 0.8), "hybrid": ("base", 0.8)}  # wording, temperature


def arm(task: str, name: str, strategy: Strategy | OwnStrategy, candidates: int = 100, *, like: str) -> Arm:
    """`like` names the method whose best wording this one gets."""
    adapt = partial(reworded, WORDINGS[BEST[like][0]]) if task.startswith("commongen") else None
    return Arm(task, name, strategy, Budget(candidates=candidates), PROBLEMS[task], adapt=adapt)


def tuned(task: str, method: str, /, label: str = "", candidates: int = 100, **changes: Any) -> Arm:
    strategy = Strategy(method, temperature=BEST[method][1], max_tokens=MAX_TOKENS[task])
    return arm(task, label or method, replace(strategy, **changes), candidates, like=method)


def best_of_100(task: str) -> Arm:
    return tuned(task, "best_of_n", "best-of-100")


def main_arms(task: str) -> list[Arm]:
    return [best_of_100(task), tuned(task, "retry"), tuned(task, "hybrid")]


def reworded(wording: str, problem: Problem) -> Problem:
    most, words = re.findall(r"at most (\d+) words.*words: (.*)\.", problem.question.prompt, re.DOTALL)[0]
    quoted = ", ".join(f'"{word}"' for word in words.split(", "))
    prompt = wording.format(most=most, words=words, quoted=quoted)
    return replace(problem, question=replace(problem.question, prompt=prompt))
