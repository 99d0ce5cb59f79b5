import pytest

from hybrid_icfa.evaluation.tasks import e2e
from hybrid_icfa.evaluation.tasks.facts import invented_facts, missing_facts

FACTS = e2e.read_attributes(
    "name[The Anchor], eatType[pub], food[Thai], priceRange[less than £20], customer rating[high], "
    "area[riverside], familyFriendly[no], near[Café Indian Star]"
)
GOOD = (
    "The Anchor is a cheap Thai pub by the river, near Cafe Indian Star. "
    "It is rated 5 out of 5 but isn't child-friendly."
)
PROBLEM = e2e.pose("p", FACTS)


def test_a_full_description_passes_and_invents_nothing():
    assert PROBLEM.grade(GOOD)
    assert invented_facts(PROBLEM.attributes, GOOD) == []


def test_feedback_names_what_is_missing():
    score = PROBLEM.question.scorers[0](GOOD.replace("isn't", "is").replace("Thai ", ""))
    assert (score.value, score.feedback) == (0.75, "It must also state: food Thai; not family-friendly.")


@pytest.mark.parametrize(
    "text",
    [
        PROBLEM.question.prompt,
        PROBLEM.question.prompt.partition("\n")[2],
        "The Anchor, pub, Thai, cheap, high rating, riverside, not family-friendly, Café Indian Star",
    ],
)
def test_a_list_of_the_facts_is_no_description(text):
    assert not PROBLEM.grade(text)


@pytest.mark.parametrize(
    ("text", "invented"),
    [
        ("It is a restaurant with French food.", ["food[French]"]),
        ("It has a low rating and high prices.", ["customer rating[low]", "priceRange[high]"]),
        ("It got 1 out of 5 stars.", ["customer rating[low]"]),
        ("It has an average rating of 5 out of 5.", ["customer rating[high]"]),
        ("It is downtown, near Union Station.", ["area[city centre]", "near[Union Station]"]),
        ("It is not cheap, but kids are welcome.", ["familyFriendly[yes]"]),
        ("Children are not allowed.", ["familyFriendly[no]"]),
    ],
)
def test_invented_facts(text, invented):
    assert invented_facts({"name": "The Anchor"}, text) == invented


def test_a_name_says_nothing_of_the_food():
    assert missing_facts({"food": "Indian", "near": "Indian Star"}, "It is near Indian Star.") == ["food"]
