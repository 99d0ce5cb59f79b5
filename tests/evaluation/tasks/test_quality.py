import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybrid_icfa import InputError
from hybrid_icfa.evaluation.tasks import quality
from hybrid_icfa.evaluation.tasks.quality import LEAST, is_readable, measure

WORDS = ("order", "storm", "delay", "tracking", "support", "Friday", "refund")
GOOD = "A storm will delay your order until Friday"


@pytest.mark.parametrize(
    "text",
    [
        f"{GOOD}, so check the tracking page or ask support for a refund.",
        f"{GOOD}. We are sorry! Would you like a refund?",
        '"Mr. Okonkwo-Lindqvist didn’t pay the $1,400.50 that he owed."',
        "She bought apples, pears and plums at the market.",
        "The dog barks.",
        "The man throws the axe and hits the middle of the target.",
    ],
)
def test_prose_is_readable(text):
    assert is_readable(text, WORDS)
    assert is_readable(text)


@pytest.mark.parametrize(
    ("text", "failing"),
    [
        ("Order qx storm vvb delay plo tracking zr support kkj Friday wuq refund.", "flow"),
        ("Order 4 storm 18 delay 3 tracking 77 support 9 Friday 12 refund.", "flow"),
        ("Until a order delay Friday your will storm.", "flow"),
        (f"{GOOD}, and we are very sorry about qx vvb plo zr kkj that it has come to this.", "weakest"),
        (f"{GOOD}, and so we would very much like to ask if you could send it into.", "ending"),
        (f"{GOOD}, and a storm will delay your order until Friday.", "variety"),
        ("The storm is a storm that beats any storm in a storm.", "balance"),
        ("A pitcher hurls a pitcher of a pitcher of a drink across the room.", "loop"),
        ("Sorry to the order, storm, delay, tracking, support, Friday, and refund.", "listing"),
        ("An order in the storm with a delay of the tracking for the support on a Friday.", "chain"),
        ("An order next to storm next to delay next to refund.", "filler"),
        (f"{GOOD}, tracking support refund.", "tail"),
    ],
)
def test_each_measure_finds_its_kind_of_junk(text, failing):
    assert getattr(measure(text, WORDS), failing) < getattr(LEAST, failing)
    assert not is_readable(text, WORDS)


@pytest.mark.parametrize(
    "text", ["", " \n", "...", "Storm.", GOOD, f"{GOOD},", f"{GOOD} and.", f"{GOOD}. " * 50]
)
def test_what_is_unfinished_or_endless_is_not_readable(text):
    assert not is_readable(text)


def test_a_rare_word_counts_against_a_sentence_only_if_it_was_not_required():
    text = "She fed the quokka and the axolotl."
    assert measure(text, ["quokka", "Axolotl"]).flow > LEAST.flow > measure(text).flow


@given(st.text(), st.lists(st.text(min_size=1, max_size=5), max_size=2))
@settings(max_examples=60, deadline=None, derandomize=True)
def test_any_text_gets_a_verdict(text, words):
    assert is_readable(f"{text} \0\ud800 ½ was here.", words) in (True, False)


def test_a_missing_package_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    quality._model.cache_clear()
    with pytest.raises(InputError, match="needs the eval extra"):
        is_readable(f"{GOOD}.")
