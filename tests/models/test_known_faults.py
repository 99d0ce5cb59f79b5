"""Faults that users of similar tools have met, each seen through a whole search."""

import json

import pytest
from support import URL, bodies, completion, refusal

from hybrid_icfa import Budget, ModelError, OpenAIModel, Strategy, answers, focus, scorers

FOUR = Budget(candidates=4)


def search(chat, reply, **arguments):
    chat.side_effect = lambda request: reply(json.loads(request.content))
    return focus("Write.", model=OpenAIModel("m", base_url=URL), seed=0, **{"scorers": [len]} | arguments)


def by_seed(body):
    return completion(f"Draft {body['seed']}")


@pytest.mark.parametrize(
    "reply",
    [by_seed, lambda body: refusal(400) if "n" in body else by_seed(body)],
    ids=["ignores", "refuses"],
)
def test_a_server_without_n_still_gives_every_candidate(chat, reply):
    result = search(chat, reply, budget=FOUR)
    assert len({candidate.text for candidate in result.candidates}) == chat.call_count == 4
    assert (result.usage.prompt_tokens, result.usage.completion_tokens) == (40, 12)
    assert all(0 <= body["seed"] < 2**31 for body in bodies(chat))


def test_when_every_request_fails_the_error_gives_the_cause(chat):
    with pytest.raises(ModelError, match="500: out of memory"):
        search(chat, lambda body: refusal(500, "out of memory"))


def test_one_branch_that_always_fails_costs_only_itself(chat):
    seeds = {}

    def third_fails(body):
        return refusal(500, "boom") if seeds.setdefault(body["seed"], len(seeds)) == 2 else by_seed(body)

    result = search(chat, third_fails, budget=FOUR)
    assert [candidate.text[:5] for candidate in result.candidates] == ["Draft"] * 3
    assert ["boom" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize(("reply", "texts"), [(by_seed, 6), (lambda body: completion("Same"), 1)])
def test_samples_share_no_seed_and_copies_are_named(chat, reply, texts):
    result = search(chat, reply, strategy="best_of_n", budget=Budget(candidates=6))
    assert len({candidate.text for candidate in result.candidates}) == texts
    assert any("no independent evidence" in warning for warning in result.warnings) == (texts == 1)


@pytest.mark.parametrize(
    ("unfinished", "cause"),
    [
        (completion("<think>Perhaps 15, or", finish="length", tokens=(10, 50)), "token limit"),
        (completion(None, message={"reasoning": "First, 15"}, tokens=(10, 50)), "thinking but no answer"),
    ],
    ids=["cut off", "stopped"],
)
def test_unfinished_thinking_gets_no_vote_but_is_charged(chat, unfinished, cause):
    replies = iter([unfinished, unfinished, completion("12")])
    result = search(
        chat,
        lambda body: next(replies),
        scorers=[],
        answer=answers.number,
        strategy=Strategy("self_consistency", max_tokens=50),
        budget=Budget(candidates=3),
    )
    assert ([c.answer for c in result.candidates], result.usage.completion_tokens) == ([12], 103)
    assert cause in result.warnings[0]


def test_a_prefill_never_ends_in_whitespace_and_is_rejoined_once(chat):
    def trimming(body):
        last = body["messages"][-1]
        if last["role"] == "user":
            return completion("Halve 18 to get nine\n\nThen stop.")
        return refusal(400) if last["content"][-1].isspace() else completion("\n\nAdd one.")

    checks, regrow = [scorers.keywords(["nine", "add"])], Strategy(moves=["regrow"])
    result = search(chat, trimming, scorers=checks, strategy=regrow)
    assert (result.text, chat.call_count) == ("Halve 18 to get nine\n\nAdd one.", 2)


def test_a_server_that_counts_only_the_first_choice_is_charged_for_all(chat):
    def first_only(body):
        return completion(f"Draft {body['seed']}", finish="length", tokens=(10, 50))

    usage = search(chat, first_only, strategy=Strategy(max_tokens=50), budget=FOUR).usage
    assert (usage.completion_tokens, usage.estimated) == (200, False)


def test_an_ignored_token_limit_is_charged_named_and_ends_the_search(chat):
    result = search(chat, lambda body: completion(tokens=(10, 700)), budget=Budget(tokens=32))
    assert (result.usage.completion_tokens, result.stop_reason, chat.call_count) == (700, "tokens", 1)
    assert "ignored the token limit" in result.warnings[0]


def test_a_judges_prompt_that_was_cut_in_silence_is_named(chat):
    def ollama(body):
        if "response_format" in body:
            return completion('{"score": 5}', tokens=(2048, 5))
        return completion(f"{body['seed']} " + "word " * 18_000)

    result = search(chat, ollama, scorers=[scorers.self_score("Good.")], budget=Budget(candidates=2))
    assert any("probably cut the prompt" in warning for warning in result.warnings)
