import itertools
import re

import pytest

from hybrid_icfa.evaluation.tasks import load_task, logic
from hybrid_icfa.evaluation.tasks.races import Clue, Race

PLACES = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"]
MEANINGS = {
    r"(\w+) finished before (\w+)": lambda a, b: a < b,
    r"(\w+) finished after (\w+)": lambda a, b: a > b,
    r"(\w+) finished just before (\w+)": lambda a, b: b - a == 1,
    r"Nobody finished between (\w+) and (\w+)": lambda a, b: a - b in (1, -1),
    r"Exactly one runner finished between (\w+) and (\w+)": lambda a, b: a - b in (2, -2),
    r"(\w+) finished (\w+)": lambda a, b: a == b,
}
RUNNERS = ("Ann", "Ben", "Cy", "Di")
CLUES = (Clue("place", "Cy", 0), Clue("before", "Ann", "Di"), Clue("before", "Di", "Ben"))
PROBLEM = logic.pose("p", Race(RUNNERS, CLUES, ("Cy", "Ann", "Di", "Ben")))
(CHECK,) = PROBLEM.question.scorers


def solve(prompt):
    """Tries every order against the prompt's own words."""
    opening, *clues, _ = prompt.splitlines()
    orders = list(itertools.permutations(re.findall(r"[A-Z]\w+", opening)))
    for clue in clues:
        pattern = next(pattern for pattern in MEANINGS if re.fullmatch(pattern + r"\.", clue))
        a, b = re.match(pattern, clue).groups()
        orders = [o for o in orders if MEANINGS[pattern](o.index(a), (o if b in o else PLACES).index(b))]
    return orders


@pytest.mark.parametrize("difficulty", range(1, 6))
def test_an_independent_solver_finds_one_order_and_the_grader_takes_only_that(difficulty):
    for problem in load_task("logic", limit=4 if difficulty == 5 else 15, difficulty=difficulty):
        (order,) = solve(problem.question.prompt)
        assert problem.reference == ", ".join(order)
        tried = itertools.islice(itertools.permutations(order), 24)
        assert [each for each in tried if problem.grade(", ".join(each))] == [order]
        assert not problem.grade(problem.question.prompt)


@pytest.mark.parametrize(
    "text",
    [
        "Cy, Ann, Di, and Ben",
        "cy > ann > di > ben",
        "1. **Cy**\n2. **Ann**\n3. **Di**\n4. **Ben**",
        "First: Cy\nSecond: Ann\nThird: Di\nFourth: Ben",
        "1st place - Cy\n2nd place - Ann\n3rd place - Di\n4th place - Ben",
        "Cy finished first, followed by Ann, then Di and finally Ben.",
        "Ann finished second. Ben finished last. Cy came in first. Di was third.",
        "Ann (2nd), Ben (4th), Cy (1st), Di (3rd)",
        "Cy, Ann, Di, Ben\nCy finished first, as required.",
        "Try Cy, Di, Ann, Ben. No.\nFinal answer: Cy, Ann, Di, Ben",
        "Try Cy, Di, Ann, Ben. That fails, so it is Cy, Ann, Di, Ben.",
        r"\boxed{\text{Cy}, \text{Ann}, \text{Di}, \text{Ben}}",
    ],
)
def test_orders_are_read_as_models_write_them(text):
    assert PROBLEM.grade(text)


@pytest.mark.parametrize(
    "text",
    [
        "Cy, Ann, Di",
        "Cy, Ann, Di, Ben, Cy",
        "Cy, Di, Ann, Ben or Cy, Ann, Di, Ben",
        "\n".join(", ".join(order) for order in itertools.permutations(RUNNERS)),
        "Cy, Ann, Di, Ben is tempting.\nAnswer: Ann, Cy, Di, Ben",
    ],
)
def test_hedges_and_partial_orders_are_wrong(text):
    assert not PROBLEM.grade(text)


def test_a_prefix_gains_until_it_goes_wrong():
    values = [CHECK(text).value for text in ("", "Cy, Di", "Cy", "Cy, Ann", "Cy, Ann, Di, Ben")]
    assert values == sorted(set(values))
    assert CHECK("Cy, Di, Ann, Ben").feedback == "It must also fit this: Ann finished before Di."
