import re
from fractions import Fraction

import pytest

from hybrid_icfa import answers
from hybrid_icfa.evaluation.tasks import load_task

MEANINGS = {
    r"(?:has|buys|finds) (\d+) (?!boxes)": lambda count, n: count + n,
    r"(?:loses|sells) (\d+)": lambda count, n: count - n,
    r"buys (\d+) boxes of (\d+)": lambda count, boxes, n: count + boxes * n,
    r"gives (\d+) \w+ to each of (\d+)": lambda count, n, friends: count - n * friends,
    r"for (\d+) times as many": lambda count, n: count * n,
    r"into (\d+) equal piles": lambda count, n: count / n,
}


def solve(prompt):
    """Follows the prompt's own words."""
    count = Fraction(0)
    for sentence in prompt.split(". ")[:-1]:
        (pattern,) = (pattern for pattern in MEANINGS if re.search(pattern, sentence))
        count = MEANINGS[pattern](count, *map(int, re.search(pattern, sentence).groups()))
        assert count > 0
        assert count.denominator == 1
    return count


@pytest.mark.parametrize("difficulty", range(1, 6))
def test_the_grader_agrees_with_an_independent_solver(difficulty):
    for problem in load_task("math", limit=30, difficulty=difficulty):
        prompt = problem.question.prompt
        assert problem.grade(f"So there are {solve(prompt)} left.")
        assert not problem.grade(f"So there are {solve(prompt) + 1} left.")
        assert problem.reference not in re.findall(r"\d+", prompt)


def test_a_strategy_gets_only_a_vote():
    (problem,) = load_task("math", limit=1)
    assert (problem.question.scorers, problem.question.answer) == ((), answers.number)
