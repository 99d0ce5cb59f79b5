import itertools
import random
import zlib

import pytest
from support import protocol_model, steps

from hybrid_icfa import Budget, InputError, MockModel, Score, Strategy, answers, focus, rerank, scorers
from hybrid_icfa.scorers.calibration import Calibration

DOG = scorers.keywords(["dog"])


def endless():
    """A model that never repeats itself."""
    counter = itertools.count(100)
    return MockModel(lambda prompt: f"text {next(counter)}")


def numbered(*patterns):
    return [pattern.format(n) for n in range(100, 200) for pattern in patterns]


def noise(text):
    return zlib.crc32(text.encode()) % 9


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def test_a_flat_judge_is_paid_no_more():
    model = protocol_model(numbered("text {}"), judge=lambda text: 7)
    result = focus("Write.", model=model)
    assert (steps(model).count("evaluate"), result.stop_reason) == (8, "unscored")
    assert result.warnings == [
        "The scores of self_score are flat: it gave 8 different texts the same, so it was asked no more."
    ]


def test_flat_scores_leave_a_plain_vote():
    result = rerank(["So 1", "Thus 2", "It is 2", "Or 3"], scores={"rm": [5] * 4}, answer=answers.number)
    assert (result.answer, result.rounds[0].beta) == (2, 0)
    assert warned(result, "rm are flat")


def test_a_function_that_is_flat_at_first_keeps_its_say():
    result = focus("Write.", model=endless(), scorers=[lambda text: float(text == "text 120")])
    assert (result.text, result.warnings) == ("text 120", [])


def test_checks_without_partial_credit_are_named_only_if_none_passes():
    def search(goal):
        return focus("Write.", model=endless(), scorers=[lambda text: text == goal])

    assert search("text 130").warnings == []
    assert warned(search("never"), "Partial credit")


def test_a_judge_that_prefers_failures_loses_its_say():
    model = protocol_model(
        numbered("dog {}", "cat {}"), judge=lambda text: 9 if "cat" in text else noise(text)
    )
    result = focus("Write.", model=model, scorers=[DOG, scorers.self_score("Vivid.")], seed=0)
    assert (result.text, result.stop_reason) == ("dog 100", "passed")
    assert result.warnings == [
        "self_score prefers texts that fail the checks to those that pass, so it lost its say."
    ]


@pytest.mark.parametrize(("strategy", "audits"), [("hybrid", 1), ("best_of_n", 0)])
def test_a_sound_judge_is_shown_one_failure(strategy, audits):
    model = protocol_model(numbered("dog {}", "cat {}"), judge=lambda text: noise(text) * ("dog" in text))
    result = focus("Write.", model=model, scorers=[DOG, scorers.self_score()], strategy=strategy, seed=0)
    assert sum("self_score" in c.verdicts for c in result.candidates if not c.passed) == audits
    assert not warned(result, "fail the checks")
    assert "Use all of these words: dog." in model.prompts[steps(model).index("evaluate")]


LONGER = [f"{'very ' * n}sure: {1 if n < 6 else 2}" for n in range(10)]
BIASED = {"rm": [1.5**n for n in range(10)]}


def test_scores_that_follow_length_get_a_lower_beta_or_no_vote():
    result = rerank(LONGER, scores=BIASED)
    assert (result.text, result.rounds[0].beta) == (LONGER[-1], 1)
    assert result.warnings == ["The scores of rm only follow length, so β was capped at 1."]
    vote = rerank(LONGER, scores=BIASED, answer=answers.number)
    assert (vote.answer, vote.rounds[0].beta) == (1, 0)


@pytest.mark.parametrize("scorer", [len, lambda text: -len(text.split())])
def test_whoever_scores_by_length_means_it(scorer):
    assert rerank(LONGER, scorers=[scorer, scorers.max_words(6)]).warnings == []


def test_unrelated_scores_seldom_raise_an_alarm():
    rng = random.Random(0)

    def alarms():
        columns = {"rm": [rng.random() for _ in LONGER], "ok": [rng.random() < 0.5 for _ in LONGER]}
        return warned(rerank(LONGER, scores=columns), "rm ")

    assert sum(alarms() for _ in range(200)) <= 4


def test_a_collapsed_pool_gets_a_fresh_round():
    model = protocol_model(["cat", "elk", "dog"], refine=lambda text: text)
    strategy = Strategy(moves=["refine"])
    result = focus("Write.", model=model, scorers=[DOG], strategy=strategy)
    assert result.passed
    assert warned(result, "collapsed")
    unguarded = Strategy(moves=["refine"], safeguards=False)
    model = protocol_model(["cat", "elk", "dog"], refine=lambda text: text)
    assert focus("Write.", model=model, scorers=[DOG], strategy=unguarded).passed is False


def test_weight_on_copies_of_one_text_is_a_collapse_though_new_texts_arrive():
    model = MockModel(numbered("a cat", "a cat", "no {}"))
    result = focus("Write.", model=model, scorers=[scorers.keywords(["cat", "dog"])], seed=0)
    assert warned(result, "entropy")


@pytest.mark.parametrize(
    ("strategy", "reason"), [("hybrid", "stalled"), ("algorithmic", "stalled"), ("best_of_n", "candidates")]
)
def test_nothing_but_duplicates_stops_our_strategies_only(strategy, reason):
    budget = Budget(candidates=60)
    result = focus("Write.", model=MockModel("cat"), scorers=[DOG], strategy=strategy, budget=budget)
    assert (result.stop_reason, len(result.candidates) < 40) == (reason, reason == "stalled")


def test_a_vote_is_no_collapse():
    settled = focus("Sum?", model=MockModel("4"), answer=answers.number, strategy=Strategy(confidence=0.999))
    assert (settled.stop_reason, settled.warnings) == ("settled", [])
    split = focus("Sum?", model=MockModel(["4", "5"]), answer=int, budget=Budget(candidates=41))
    assert (split.stop_reason, split.warnings) == ("candidates", [])


def test_a_search_for_quality_stops_on_a_long_plateau():
    def falling(text):
        return -int(text.split()[1])

    result = focus("Write.", model=endless(), scorers=[falling], budget=Budget(candidates=200))
    assert (result.text, result.stop_reason, len(result.candidates)) == ("text 100", "stalled", 52)
    assert [warning[:11] for warning in result.warnings] == ["No progress"] * 2


def test_a_plateau_never_stops_a_search_that_has_yet_to_pass():
    def check(text):
        return Score(0.5, passed=text == "text 220", feedback="Closer.")

    strategy, budget = Strategy(moves=["hint"]), Budget(candidates=200)
    result = focus("Write.", model=endless(), scorers=[check], strategy=strategy, budget=budget)
    assert result.passed
    assert sum(candidate.move == "fresh" for candidate in result.candidates) == 1 + 4 + 4


def test_a_tiny_model_as_the_only_scorer_is_a_warning():
    def warns(name, chosen):
        model = protocol_model(["dog", "dogs"], judge=len)
        model.name = name
        return warned(focus("Write.", model=model, scorers=chosen, budget=Budget(candidates=2)), "chance")

    assert warns("SmolLM2-360M-Instruct-Q4_0", [])
    assert warns("SmolLM2-135M-Instruct", [scorers.self_score()])
    assert warns("SmolLM2-1.7B-Instruct", [])
    assert not warns("a-larger-model", [])
    assert not warns("SmolLM2-360M-Instruct", [DOG, scorers.self_score()])
    assert not warns("SmolLM2-360M-Instruct", [scorers.self_score(model=protocol_model([], judge=len))])


def test_suspicion_never_raises_a_calibrated_cap():
    texts = ["Yes" + ", really" * n for n in range(8)]
    scores = {"known": [1, 0] * 4, "new": range(8)}
    result = rerank(texts, scores=scores, calibration=Calibration({"known": 1}, beta_max=0.2))
    assert result.rounds[-1].beta == pytest.approx(0.2)
    assert warned(result, "capped at 0.2")


def test_a_strategy_without_beta_claims_no_cap():
    model = protocol_model(["a" * n for n in range(1, 9)], judge=len)
    result = focus("Write.", model=model, strategy="prompted", budget=Budget(candidates=8))
    assert warned(result, "only follow length. prompted has no β")
    assert not warned(result, "capped")


@pytest.mark.parametrize(("weight", "answer", "warns"), [(0, None, True), (1, None, False), (0, str, False)])
def test_a_calibration_that_leaves_nothing_to_choose_by_says_so(weight, answer, warns):
    calibration = Calibration({"noise": weight}, beta_max=weight)
    result = rerank(["a", "b"], scorers=[noise], answer=answer, calibration=calibration)
    assert warned(result, "gives no scorer a weight") is warns


def test_missing_ready_scores_are_counted():
    result = rerank(["a", "b"], scores={"reward": [float("nan"), None]})
    assert result.warnings == ["reward scored 0 of 2 texts; it had no say in the result."]


def test_an_async_reader_is_refused_since_no_two_of_its_answers_would_agree():
    async def read(text):
        return text

    with pytest.raises(InputError, match="async"):
        rerank(["a"], answer=read)
