"""The tasks read only the answer in a reply, and place their faults in the whole of it."""

import pytest

from hybrid_icfa import scorers
from hybrid_icfa.evaluation.tasks import blocksworld, e2e, logic, planning, sentences
from hybrid_icfa.evaluation.tasks.checking import on_prose
from hybrid_icfa.evaluation.tasks.houses import House
from hybrid_icfa.evaluation.tasks.races import Clue, Race

HOUSE = House("hall", "attic", (("hall", "gym"), ("gym", "office"), ("office", "attic")), (), 3)
RACE = Race(("Ann", "Ben", "Cy"), (Clue("place", "Cy", 0), Clue("before", "Ann", "Ben")), ())
STACKING = blocksworld.Stacking({"red": "blue", "blue": "table"}, {"blue": "red"}, ())
CHECKS = {
    "forbidden": on_prose(scorers.forbidden(["a"])),
    "e2e": e2e.pose("p", {"name": "The Anchor"}).question.scorers[1],
    "sentence": sentences.pose("p", ("dog", "run")).question.scorers[2],
    "route": planning.pose("p", HOUSE).question.scorers[0],
    "order": logic.pose("p", RACE).question.scorers[0],
    "plan": blocksworld.pose("p", STACKING).question.scorers[0],
}


@pytest.mark.parametrize(
    "reply",
    ["{1}", " <think>{0}</think>\n{1}\n", "{0}\n**Answer:** {1}\nAnswer:"],
    ids=["bare", "thought", "label"],
)
@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("forbidden", "Here is a sentence: **|A"),
        ("e2e", "Description: " + "word " * 70 + "|more words"),
        ("sentence", 'A dog runs home. |"It is late."'),
        ("sentence", "A dog runs home\n|and sleeps"),
        ("sentence", "A dog runs in this |sentence."),
        ("sentence", "dog, run"),
        ("route", "From the hall to the attic: Hall -> gym, gym -> |attic"),
        ("route", "|office, attic"),
        ("route", "hall, gym"),
        ("order", "Cy, |Ben, Ann"),
        ("order", "Cy, Ann, |Cy"),
        ("order", "|Ann finished first. Cy finished second. Ben finished last."),
        ("order", "Ben finished last. Ann finished first. Cy finished second."),
        ("plan", "İ unstack red (the top one) from blue, then (now) |pick up blue"),
        ("plan", "unstack red from blue"),
    ],
)
def test_an_answer_goes_wrong_at_its_mark(reply, name, marked):
    marked = reply.format(marked.replace("|", ""), marked)
    (fault,) = CHECKS[name](marked.replace("|", "")).faults
    assert (fault.at, fault.missing) == (marked.index("|") if "|" in marked else None, ())


def test_missing_words_are_kept_on_prose():
    (fault,) = on_prose(scorers.keywords(["dog", "run"]))("Here are the words dog and run: A dog.").faults
    assert fault.missing == ("run",)
