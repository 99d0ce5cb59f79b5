from functools import partial

import pytest

from hybrid_icfa import InputError, answers, scorers


def test_batch_keeps_the_function_and_its_name():
    def reward(texts, scale):
        return [scale * len(text) for text in texts]

    scorer = scorers.batch(partial(reward, scale=2))
    assert (scorer.name, scorer.whole_pool, scorer.score(["a", "bc"])) == ("reward", False, [2, 4])


def test_agreement_counts_duplicates_and_does_not_give_the_leading_answer_away():
    scorer = scorers.agreement(answers.number)
    scores = scorer.score(["It is 17.", "It is 17.", "$17.00", "9", "Unsure."])
    assert scorer.whole_pool
    assert [score.value for score in scores] == [0.6, 0.6, 0.6, 0.2, 0]
    assert [bool(score.feedback) for score in scores] == [False, False, False, True, True]
    assert "17" not in scores[3].feedback


def test_a_reader_may_raise_on_some_texts_but_not_on_all():
    assert [score.value for score in scorers.agreement(int).score(["1", "one"])] == [0.5, 0]
    with pytest.raises(ValueError, match="two"):
        scorers.agreement(int).score(["one", "two"])


def test_free_text_is_scored_by_its_overlap_with_the_others():
    scores = scorers.agreement().score(["Paris, France", "paris", "Lyon"])
    assert [score.value for score in scores] == [0.25, 0.25, 0]
    assert scores[2].feedback == "Most attempts at this mention: paris."
    assert scorers.agreement().score(["Alone."])[0].value == 1


@pytest.mark.parametrize("make", [scorers.batch, scorers.agreement])
def test_bad_arguments(make):
    with pytest.raises(InputError):
        make("number")
