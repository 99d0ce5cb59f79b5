"""Which passes a search will not settle for."""

import pytest

from hybrid_icfa import Budget, MockModel, Strategy, focus, scorers
from hybrid_icfa.scorers.readability import Readability

PROMPT = "Write a short apology to a customer whose parcel is late."
WORDS = scorers.keywords(["order", "storm", "delay", "refund"])
GOOD = "A storm caused the delay to your order, so we have sent a refund."
LIST = "Sorry to the order, storm, delay, and refund."


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        (LIST, "lists"),
        ("order storm delay refund", "lists"),
        ("order zz storm zz delay zz refund", "lists"),
        ("[1] order, storm, delay, refund", "lists"),
        ("我喜欢猫" * 6, "repeats"),
        (f"{PROMPT} Sure.", "echoes"),
        (f"{GOOD} I will use all of these words.", "echoes"),
        ("A storm of a delay of a delay of a refund hit the order.", "repeats"),
        (f"{GOOD} We are sorry. {GOOD}", "repeats"),
        ("So so so so sorry.", "repeats"),
        ("A storm caused the delay to your order, so a refund and", "breaks off"),
        ("A storm caused the delay to your order, so a refund is the.", "breaks off"),
    ],
)
def test_junk_is_named(text, flaw):
    assert flaw in Readability(PROMPT, [WORDS]).flaw(text).message


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        "Sorry",
        "We are very, very sorry: the storm, the delay and the refund are all ours to handle.",
        "Your parcel is late. Your parcel is safe. Your parcel is on its way.",
        "We chose plan A.",
        "We are sorry for the storm, the delay, the order and the refund, and hope that you stay with us.",
        "1 0 0\n0 1 0\n0 0 1",
        "| no | no | no | no | no |",
        "The woods are dark and deep,\nI have a long way home,\nI have a long way home.",
        "```\nx = 0 0 0 0 0\n```",
        "嵐のため、ご注文が遅れました。",
    ],
)
def test_ordinary_writing_is_not(text):
    assert Readability(PROMPT, [WORDS]).flaw(text) is None


def test_an_edit_of_a_quoted_text_is_no_echo():
    prompt = "Fix the grammar of this: me and him goes to the shop on every day of the week"
    assert not Readability(prompt, [scorers.max_words(30)]).flaw(
        "He and I go to the shop on every day of the week."
    )


def test_a_search_goes_on_to_a_readable_pass():
    result = focus(PROMPT, model=MockModel([LIST, GOOD]), scorers=[WORDS])
    assert (result.text, result.usage.requests, result.warnings) == (GOOD, 2, [])


@pytest.mark.parametrize(("budget", "requests"), [(Budget(), 2), (Budget(requests=1), 1)])
def test_an_unreadable_pass_is_returned_with_a_warning_if_it_is_the_only_one(budget, requests):
    result = focus(PROMPT, model=MockModel(LIST), scorers=[WORDS], budget=budget)
    assert (result.text, result.passed, result.usage.requests) == (LIST, True, requests)
    assert "only lists the required words" in result.warnings[-1]


def test_a_model_that_always_lists_does_not_use_up_the_budget():
    model = MockModel(f"{number}: order, storm, delay, refund" for number in range(32))
    assert focus(PROMPT, model=model, scorers=[WORDS]).usage.requests <= 5


@pytest.mark.parametrize(
    ("strategy", "checks"),
    [("best_of_n", [WORDS]), (Strategy(safeguards=False), [WORDS]), ("hybrid", [lambda text: True])],
)
def test_baselines_and_searches_for_other_than_prose_take_the_first_pass(strategy, checks):
    result = focus(PROMPT, model=MockModel([LIST, GOOD]), scorers=checks, strategy=strategy)
    assert (result.text, result.warnings) == (LIST, [])
