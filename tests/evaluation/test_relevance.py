import pytest
from harness import PETS, Seeded

from hybrid_icfa import Budget, Strategy, focus, scorers
from hybrid_icfa.search.settings import NAMES, uses

CHANGES = {
    "rho": 1,
    "beta_max": 0.01,
    "step": 0.001,
    "clip": 1,
    "temper": 0.1,
    "batch_size": 2,
    "moves": ["hint"],
    "confidence": 0.51,
    "output": "select",
    "safeguards": False,
}


def pet(text):
    return next((pet for pet in PETS if pet in text), None)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("answer", [None, pet])
def test_a_setting_that_is_said_to_be_unused_changes_nothing(name, answer):
    def search(**settings):
        model = Seeded()
        result = focus(
            "Name a pet.",
            model=model,
            scorers=[scorers.regex("dog|cat|hen"), lambda text: float(ord(text[2]))],
            strategy=Strategy(name, **settings),
            budget=Budget(candidates=12),
            answer=answer,
            seed=0,
        )
        return result, model.requests

    assert search(**{key: value for key, value in CHANGES.items() if not uses(name, key)}) == search()
