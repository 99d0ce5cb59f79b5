"""Where `backtrack` goes on from, and when it cuts a stream."""

import re

import pytest

from hybrid_icfa import Budget, Fault, Reply, Score, Strategy, Usage, focus, scorers
from hybrid_icfa.models.protocol import Token
from hybrid_icfa.scorers.ifeval import instruction

NO_CATS = scorers.forbidden(["cat", "kitten"])


class Streaming:
    """A word or a mark to a token. `sequels` says how it goes on from each prefill."""

    name, max_retries, can_prefill = "m", 0, True

    def __init__(self, draft, sequels=None, nearly=None):
        self.sequels, self.nearly, self.requests = {"": draft, **(sequels or {})}, nearly or {}, []

    async def complete(self, request):
        self.requests.append(request)
        pieces, written = re.findall(r"\s*(?:\w+|\S)", self.sequels.get(request.prefill, ".")), []
        for piece in pieces:
            written.append(piece)
            if request.halt and await request.halt(request.prefill + "".join(written)):
                break
        return Reply(
            request.prefill + "".join(written),
            Usage(prompt_tokens=5, completion_tokens=len(written)),
            cut_off=written != pieces,
            tokens=[Token(piece, self.nearly.get(piece, ())) for piece in written if request.logprobs],
            continued=bool(request.prefill) and "appended",
        )

    @property
    def prefills(self):
        return [request.prefill for request in self.requests if request.prefill]


def search(model, *checks, candidates=4, **settings):
    strategy = Strategy(**{"moves": ["backtrack"], "rho": 0.01} | settings)
    budget = Budget(candidates=candidates)
    return focus("Write.", model=model, scorers=checks or [NO_CATS], strategy=strategy, budget=budget, seed=0)


def test_it_takes_the_likeliest_other_word_that_the_checks_allow():
    nearly = {" cat": [(" cat", 0.5), (" kitten", 0.3), (" ca", 0.1), (" pet", 0.05), (" toy", 0.01)]}
    result = search(Streaming("I saw a cat today.", {"I saw a pet": " at home."}, nearly))
    assert (result.text, result.usage.requests) == ("I saw a pet at home.", 2)
    assert [(each.move, each.parent) for each in result.candidates] == [("fresh", None), ("backtrack", 0)]


def test_it_steps_back_where_the_faulty_word_had_no_rival():
    model = Streaming("I saw a cat.", nearly={" a": [(" a", 0.6), (" nothing", 0.2)], " cat": [(" cat", 1)]})
    assert search(model).text == "I saw nothing."


@pytest.mark.parametrize(("swerve", "prefills"), [(0.005, ["I saw a pet"]), (0.5, [])])
def test_an_unlikely_word_is_not_taken(swerve, prefills):
    model = Streaming("I saw a cat.", nearly={" cat": [(" pet", 0.05)]})
    search(model, swerve=swerve)
    assert model.prefills == prefills


def test_a_doomed_stream_is_cut_and_only_what_was_written_is_charged():
    sequels = {"I saw a pet": " and a kitten that ran on and on through the long grass."}
    nearly = {" cat": [(" pet", 0.2)], " kitten": [(" dog", 0.2)]}
    result = search(Streaming("I saw a cat.", sequels, nearly))
    assert [(each.text, each.cut_off) for each in result.candidates[1:]] == [
        ("I saw a pet and a kitten that", True),
        ("I saw a pet and a dog.", False),
    ]
    assert result.usage.completion_tokens == 5 + 4 + 1


def test_a_stream_is_not_cut_inside_a_word_or_for_what_it_still_lacks():
    checks = NO_CATS, scorers.length(at_least=8), scorers.regex(r"^I saw a \w+ .* end\.$")
    model = Streaming(
        "I saw a cat.", {"I saw a pet": " eat a cattle cake in the end."}, {" cat": [(" pet", 0.2)]}
    )
    assert search(model, *checks).text == "I saw a pet eat a cattle cake in the end."


def test_a_sentence_that_a_users_scorer_blames_as_a_whole_may_finish():
    def cited(text):
        uncited = re.search(r"(?:^|(?<=\. ))[^.\[]+(?:\.|$)", text)
        return Score(0, False, faults=[Fault("Cite it.", at=uncited.start())]) if uncited else True

    model = Streaming("It rains [1]. It is wet.", {"It rains [1": "]. The road is wet [2]."})
    assert search(model, scorers.prefix_safe(cited)).text == "It rains [1]. The road is wet [2]."


def test_a_stream_that_loops_is_cut():
    model = Streaming("I saw a cat.", {"I saw a pet": " go round and" * 50}, {" cat": [(" pet", 0.2)]})
    assert search(model, candidates=2).usage.completion_tokens < 15


def test_without_logprobs_it_keeps_the_text_before_the_faulty_word():
    model = Streaming("I saw a big cat.", {"I saw a big": " dog."})
    assert search(model, swerve=None).text == "I saw a big dog."
    assert not any(request.logprobs for request in model.requests)


def test_an_undeclared_scorer_steers_it_and_sees_only_whole_texts():
    seen = []

    def no_cat(text):
        seen.append(text)
        return Score(0, False, faults=[Fault("No cat.", at=text.index("cat"))]) if "cat" in text else True

    model = Streaming("I saw a cat.", {"I saw a": " dog."})
    assert search(model, no_cat).text == "I saw a dog."
    assert seen == ["I saw a cat.", "I saw a dog."]
    assert not any(request.halt for request in model.requests)


@pytest.mark.parametrize(
    ("kind", "arguments", "prefill"),
    [
        ("detectable_content:postscript", {"postscript_marker": "P.S."}, "Hello there.\n\nP.S."),
        ("detectable_format:title", {}, "<<"),
        ("startend:quotation", {}, '"'),
        ("combination:repeat_prompt", {"prompt_to_repeat": "Hello, say hi."}, "Hello, say hi."),
        ("change_case:english_lowercase", {}, "hello"),
        ("change_case:english_capital", {}, "HELLO"),
    ],
)
def test_it_puts_in_what_a_check_expects(kind, arguments, prefill):
    pytest.importorskip("langdetect")
    model = Streaming("Hello there.")
    search(model, instruction(kind, **arguments), candidates=2)
    assert model.prefills == [prefill]


def test_it_does_not_hide_a_second_sentence_by_a_small_letter():
    def one_sentence(text):
        second = re.search(r"(?<=\. )[A-Z]", text)
        return Score(0, False, faults=[Fault("One only.", at=second.start())]) if second else True

    model = Streaming("I sat. Then I ran.", nearly={" Then": [(" Then", 1)]})
    assert not search(model, scorers.prefix_safe(one_sentence), NO_CATS).passed


def test_a_server_that_cannot_continue_gets_no_prefill():
    model = Streaming("I saw a cat.", nearly={" cat": [(" pet", 0.2)]})
    model.can_prefill = False
    assert {each.move for each in search(model).candidates} == {"fresh"}
    assert not any(request.logprobs for request in model.requests)
