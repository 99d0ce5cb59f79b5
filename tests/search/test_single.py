import json

from hybrid_icfa import Budget, MockModel, focus, scorers

REPLY = json.dumps({"drafts": ["a dog", "a cat"], "criteria": ["Short"], "scores": [3, 8], "final": "an owl"})


def single(reply, **arguments):
    return focus("Write.", model=MockModel(reply), strategy="prompted_single", **arguments)


def test_one_reply_holds_all_four_steps():
    result = single(REPLY)
    assert (result.text, result.criteria, result.usage.requests, result.warnings) == (
        "an owl",
        ["Short"],
        1,
        [],
    )
    assert result.rounds[0].weights == [0, 0, 1]
    assert [(c.text, c.parent) for c in result.candidates] == [
        ("a dog", None),
        ("a cat", None),
        ("an owl", 1),
    ]


def test_a_draft_that_passes_beats_a_final_answer_that_fails():
    assert single(REPLY, scorers=[scorers.keywords(["dog"])]).text == "a dog"


def test_a_reply_cut_off_in_its_final_answer_falls_back_on_the_best_draft():
    assert single(REPLY, budget=Budget(tokens=len(REPLY.split()) - 1)).text == "a cat"


def test_the_candidate_budget_holds():
    assert [c.text for c in single(REPLY, budget=Budget(candidates=1)).candidates] == ["an owl"]


def test_plain_text_gives_its_final_answer_and_a_warning():
    result = single("1. a dog\n2. a cat\n**Final answer:** an owl")
    assert (result.text, result.warnings) == ("an owl", ["The reply did not hold all four steps."])
    assert single("In the final\nround he won").text == "In the final\nround he won"


def test_a_judge_that_cannot_be_asked_is_named():
    judge = MockModel("Score: 9")
    result = focus(
        "Write.",
        model=MockModel("a dog"),
        scorers=[scorers.self_score(model=judge)],
        strategy="prompted_single",
    )
    assert judge.prompts == []
    assert any("judge's model was not asked" in warning for warning in result.warnings)
