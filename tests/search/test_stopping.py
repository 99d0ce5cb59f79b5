import asyncio
from collections import Counter

import pytest
from support import protocol_model, steps

from hybrid_icfa import Budget, MockModel, Strategy, answers, focus, scorers
from hybrid_icfa.focusing import lead_confidence

DOG = scorers.keywords(["dog"])


def round_sizes(result):
    return list(Counter(candidate.round for candidate in result.candidates).values())


def test_rounds_start_small_and_grow_to_the_batch_size():
    sizes = round_sizes(focus("Write.", model=MockModel("cat"), scorers=[DOG], budget=Budget(candidates=21)))
    assert (sizes[0], sizes[-1], sizes) == (1, 4, sorted(sizes))


def test_a_search_for_quality_fills_its_first_batch_with_fresh_samples():
    result = focus("Write.", model=MockModel("abcdefgh"[:n] for n in range(1, 9)), scorers=[len])
    assert [candidate.move for candidate in result.candidates[:4]] == ["fresh"] * 4


@pytest.mark.parametrize("strategy", ["hybrid", "best_of_n"])
def test_a_pass_cancels_the_rest_of_its_round_which_is_still_charged(strategy):
    delays = iter([600, 0, 600, 600])
    model = MockModel(lambda prompt: asyncio.sleep(next(delays), "a dog"))
    result = focus("Write.", model=model, scorers=[DOG], strategy=strategy, budget=Budget(seconds=60))
    assert (result.stop_reason, len(result.candidates), result.warnings) == ("passed", 1, [])
    assert (result.usage.completion_tokens, result.usage.estimated) == (8, True)
    assert result.usage.prompt_tokens == 4 * len(model.prompts[0].split())


@pytest.mark.parametrize(
    ("first", "second", "to_come", "chance"), [(1, 0, 2, 5 / 6), (5, 2, 2, 1), (3, 0, 2000, 15 / 16)]
)
def test_lead_confidence(first, second, to_come, chance):
    assert lead_confidence(first, second, to_come) == pytest.approx(chance, abs=1e-3)


@pytest.mark.parametrize(
    ("replies", "confidence", "samples", "reason"),
    [
        ("4", 0.92, 3, "settled"),
        ("4", 0.97, 4, "settled"),
        ("4", 1, 32, "candidates"),
        ("4554", 0.92, 32, "candidates"),
    ],
)
def test_a_vote_stops_once_it_is_settled(replies, confidence, samples, reason):
    strategy = Strategy("self_consistency", confidence=confidence)
    result = focus("Sum?", model=MockModel(list(replies)), answer=answers.number, strategy=strategy)
    assert (len(result.candidates), result.stop_reason) == (samples, reason)


def test_with_no_scorers_a_vote_pays_a_judge_only_to_break_a_tie():
    def vote(count):
        model = protocol_model(["4", "5"], judge=int)
        result = focus("Sum?", model=model, answer=answers.number, budget=Budget(candidates=count))
        return result.answer, steps(model).count("evaluate")

    assert (vote(5), vote(6)) == ((4, 0), (5, 2))


def test_a_search_goes_on_for_a_text_that_its_scorer_can_score():
    model = MockModel([*(f"prose {n}" for n in range(20)), "7"])
    scorer = [lambda text: float(text) if text.isdigit() else None]
    assert focus("Write.", model=model, scorers=scorer, seed=0).text == "7"
