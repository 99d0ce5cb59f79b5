import httpx
import pytest
from support import URL, bodies, completion

from hybrid_icfa import Budget, MockModel, ModelError, OpenAIModel, answers, focus, scorers

BLIND = ("direct", "cot", "self_refine", "self_consistency")

DOG = scorers.keywords(["dog"])


def test_direct_sends_the_prompt_once_and_greedily(chat):
    chat.return_value = completion("A cat.")
    result = focus("Write.", model=OpenAIModel("m", base_url=URL), scorers=[DOG], strategy="direct")
    (body,) = bodies(chat)
    assert (body["messages"], body["temperature"]) == ([{"role": "user", "content": "Write."}], 0)
    assert (result.text, result.passed) == ("A cat.", False)


@pytest.mark.parametrize("strategy", BLIND)
def test_a_blind_baseline_is_neither_told_nor_steered_by_a_scorer(strategy):
    def run(chosen):
        model = MockModel(["cat", "dog", "cat"])
        return focus("Write.", model=model, scorers=chosen, strategy=strategy, seed=0).text, model.prompts

    assert run([DOG, len, scorers.self_score("Long.")]) == run([])


def test_cot_returns_the_final_answer_unless_a_reader_will_find_it():
    model = MockModel("Two and two.\n**Final answer:** 4")
    assert focus("Sum?", model=model, strategy="cot").text == "4"
    result = focus("Sum?", model=model, strategy="cot", answer=answers.number)
    assert (result.text.startswith("Two"), result.answer) == (True, 4)
    assert "step by step" in model.prompts[0]


def test_self_refine_revises_until_it_approves():
    model = MockModel(["draft", "Too dull.", "better", "No changes."])
    result = focus("Write.", model=model, strategy="self_refine")
    assert (result.text, result.usage.requests, result.candidates[1].parent) == ("better", 4, 0)
    assert "Too dull." in model.prompts[2]


def test_self_refine_stops_after_four_revisions_and_keeps_the_last():
    result = focus("Write.", model=MockModel(map(str, range(99))), strategy="self_refine")
    assert (result.text, result.usage.requests) == ("8", 9)


@pytest.mark.parametrize(
    ("replies", "reader", "winner"),
    [(["7", "So 4", "It is 4", "4."], answers.number, "So 4"), (["Rome", "Paris", "paris."], None, "Paris")],
)
def test_self_consistency_takes_the_majority(replies, reader, winner):
    model = MockModel(replies)
    result = focus("Ask.", model=model, strategy="self_consistency", answer=reader)
    assert (result.text, len(set(model.prompts))) == (winner, 1)


def test_best_of_n_gets_our_first_prompt_and_our_early_stop():
    ours, theirs = MockModel("dog"), MockModel(["cat"] * 3 + ["dog"] * 9)
    focus("Write.", model=ours, scorers=[DOG])
    result = focus("Write.", model=theirs, scorers=[DOG], strategy="best_of_n")
    assert (result.stop_reason, theirs.prompts) == ("passed", ours.prompts * 4)


def test_best_of_n_takes_the_top_score_and_not_a_vote():
    arguments = {"scorers": [float], "answer": answers.number, "budget": Budget(candidates=3)}
    assert focus("Sum?", model=MockModel("119"), strategy="best_of_n", **arguments).answer == 119
    assert focus("Sum?", model=MockModel(list("119")), strategy="best_of_n", **arguments).answer == 9


def test_retry_is_one_chain_that_starts_again_when_it_repeats_itself():
    model = MockModel(["cat", "owl", "owl", "elk", "dog"])
    result = focus("Write.", model=model, scorers=[DOG], strategy="retry")
    assert [candidate.parent for candidate in result.candidates] == [None, 0, 1, None, 3]
    assert "It must also use: dog." in model.prompts[1]


@pytest.mark.parametrize("strategy", ["direct", "cot"])
@pytest.mark.parametrize("reply", ["<think>" + "hm " * 1500 + "</think> 4", "so " * 1500 + "4"], ids=len)
def test_a_single_reply_may_use_the_whole_token_budget(strategy, reply):
    arguments = {"strategy": strategy, "answer": answers.number, "budget": Budget(tokens=2000)}
    result = focus("Sum?", model=MockModel(reply), **arguments)
    assert (result.answer, result.usage.requests) == (4, 1)


def test_a_single_reply_that_the_budget_cannot_buy_names_the_budget():
    model = MockModel("<think> a b c d </think> 4")
    with pytest.raises(ModelError, match="tokens: 3"):
        focus("Sum?", model=model, strategy="direct", budget=Budget(tokens=3))


@pytest.mark.parametrize(
    ("critique", "kept"),
    [
        ("It is right. No changes are needed.", "draft"),
        ("It is right, so no change is required.", "draft"),
        ("**No changes necessary.** It is right.", "draft"),
        ("No changes needed since it is right.", "draft"),
        ("No changes\n\nIt is right.", "draft"),
        ("No change is given to the buyer, which is wrong.", "better"),
        ("No changes to the first line, but the second is wrong.", "better"),
    ],
)
def test_self_refine_tells_approval_from_criticism(critique, kept):
    model = MockModel(["draft", critique, "better", "No changes."])
    assert focus("Write.", model=model, strategy="self_refine").text == kept


def test_thinking_that_only_the_total_counts_is_charged(chat):
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 113}
    chat.return_value = httpx.Response(200, json=completion().json() | {"usage": usage})
    result = focus("Write.", model=OpenAIModel("m", base_url=URL), strategy="direct")
    assert (result.usage.prompt_tokens, result.usage.completion_tokens) == (10, 103)
