import re

import pytest

from hybrid_icfa.evaluation.tasks import load_task, planning
from hybrid_icfa.evaluation.tasks.houses import House

DOORS = (("gym", "hall"), ("hall", "closet"), ("hall", "gym"), ("hall", "office"), ("office", "attic"))
PROBLEM = planning.pose("p", House("hall", "attic", DOORS, (("office", "gym"),), most_moves=4))
(CHECK,) = PROBLEM.question.scorers


def walks(prompt):
    """Every walk of the allowed length, from the prompt's own words, and whether it solves the problem."""
    doors = re.findall(r"(\w+) -> (\w+)", prompt)
    locks = re.findall(r"The (\w+) is locked until you have been in the (\w+)", prompt)
    start, goal, most = re.search(r"from the (\w+) to the (\w+) in at most (\d+)", prompt).groups()
    found = [[start]]
    for _ in range(int(most)):
        found = [[*walk, end] for walk in found for room, end in doors if room == walk[-1]]
    for walk in found:
        unlocked = all(key in walk[: walk.index(room)] for room, key in locks if room in walk)
        yield walk, unlocked and walk[-1] == goal


@pytest.mark.parametrize("difficulty", range(1, 6))
def test_the_grader_agrees_with_an_independent_search(difficulty):
    for problem in load_task("planning", limit=2 if difficulty == 5 else 10, difficulty=difficulty):
        tried = sorted(walks(problem.question.prompt), key=lambda each: not each[1])[:100]
        assert (problem.reference.split(" -> "), True) in tried
        assert all(problem.grade(", ".join(walk)) == solves for walk, solves in tried)
        assert not problem.grade(problem.question.prompt)


@pytest.mark.parametrize(
    "text",
    [
        "Hall -> Gym -> Hall -> Office -> Attic",
        "gym, hall, office, attic",
        "1. hall -> gym\n2. gym -> hall\n3. hall -> office\n4. office -> attic",
        "To get from the hall to the attic, visit the gym. Back to the hall. Cross the office to the attic.",
        "The office is locked and the closet is a dead end.\n\nhall → gym → hall → office → attic",
        "Maybe hall, office, attic? No.\n**Final answer:** hall, gym, hall, office, attic",
    ],
)
def test_routes_are_read_as_models_write_them(text):
    assert PROBLEM.grade(text)


@pytest.mark.parametrize(
    ("text", "feedback"),
    [
        ("hall, attic", "From the hall it must go to the closet or gym or office."),
        ("hall, closet, attic", "It must avoid the closet."),
        ("hall, office, attic", "It must visit the gym before the office."),
        ("hall, gym, hall, gym, hall, office, attic", "It must take at most 4 moves."),
        ("hall, gym", "It must list rooms all the way to the attic."),
        ("hall, office, attic or hall, gym, hall, office, attic", "It must visit the gym before the office."),
    ],
)
def test_feedback_names_the_first_fault(text, feedback):
    assert (CHECK(text).passed, CHECK(text).feedback) == (False, feedback)


def test_a_prefix_gains_until_it_goes_wrong():
    texts = ("hall, closet", "hall, gym, attic", "hall, gym", "hall, gym, hall, office", PROBLEM.reference)
    values = [CHECK(text).value for text in texts]
    assert values == sorted(set(values))
