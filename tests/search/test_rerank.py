import json
import math
from fractions import Fraction

import numpy as np
import pytest
from support import protocol_model

from hybrid_icfa import InputError, Score, answers, rerank, scorers


def test_ready_scores_and_scorers_join():
    result = rerank(
        ["cat", "a dog", "dogs"], scorers=[scorers.keywords(["dog"])], scores={"rm": np.array([9, 1, 2])}
    )
    assert (result.text, result.passed, result.usage.requests) == ("dogs", True, 0)
    assert [candidate.weight for candidate in result.candidates] == result.rounds[0].weights


def test_equal_texts_keep_their_own_ready_scores():
    assert [c.score for c in rerank(["a", "a", "b"], scores={"rm": [0, 4, 2]}).candidates] == [0, 1, 0.5]


def test_the_vote_is_weighted():
    texts = ["14", "14", "14", "$140.00", "140."]
    assert rerank(texts, answer=answers.number).answer == 14
    result = rerank(texts, scores={"rm": [0, 0, 0, 8, 9]}, answer=answers.number)
    assert (result.answer, result.text) == (140, "140.")


def test_the_unscored_still_vote():
    assert rerank(["1", "2", "2"], scores={"rm": [5, None, None]}, answer=answers.number).answer == 2


def test_only_those_that_pass_vote():
    assert rerank(["1", "1", "1", "2"], scores={"ok": [False, False, False, True]}, answer=int).answer == 2


def test_no_answer_to_vote_on_is_a_warning():
    result = rerank(["a", "bb"], scorers=[len], answer=int)
    assert (result.text, result.answer) == ("bb", None)
    assert "no answer to vote on (ValueError" in result.warnings[0]


def test_json_holds_no_nan_and_any_answer():
    dumped = json.loads(
        rerank(["1/2", "1/3"], scores={"rm": [math.nan, -3]}, answer=Fraction).model_dump_json()
    )
    assert dumped["candidates"][0]["verdicts"] == {"rm": None}
    assert dumped["candidates"][1]["answer"] == "1/3"


def test_a_scorer_that_fails_on_some_leaves_them_unscored():
    result = rerank(["x", "-5", "-9"], scorers=[float])
    assert (result.text, result.candidates[0].score) == ("-5", None)


def test_a_judge_with_its_own_model():
    judge = scorers.self_score("Long.", model=protocol_model([], judge=len))
    assert rerank(["a", "ccc", "bb"], scorers=[judge]).text == "ccc"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"texts": [], "scorers": [len]}, "one or more"),
        ({"texts": "abc", "scorers": [len]}, "list"),
        ({}, "needs scorers"),
        ({"scores": {"rm": [1]}}, "1 numbers for 2 texts"),
        ({"scores": {"rm": ["1", "2"]}}, "must be a number"),
        ({"scores": {"rm": {0: 5, 1: 1}}}, "map a name"),
        ({"scores": [1, 2]}, "map a name"),
        ({"scores": {"len": [1, 2]}, "scorers": [len]}, "both"),
        ({"scorers": [scorers.self_score()]}, "no model"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        rerank(**{"texts": ["a", "b"], **arguments})


def test_infinities_rank_past_the_rest_without_swamping_them():
    result = rerank(["never", "poor", "good", "sure"], scores={"logprob": [-math.inf, -50, -1, math.inf]})
    assert [candidate.score for candidate in result.candidates] == pytest.approx([0, 1 / 3, 2 / 3, 1])


@pytest.mark.parametrize("value", [math.inf, -math.inf, math.nan])
def test_a_check_holds_whatever_its_value(value):
    assert rerank(["a"], scorers=[bool, lambda text: Score(value, passed=False)]).passed is False
