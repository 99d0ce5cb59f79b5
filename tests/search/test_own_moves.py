"""A user's own move and model, through public names alone."""

import itertools
from collections import Counter

import pytest

from hybrid_icfa import (
    Budget,
    InputError,
    MockModel,
    Model,
    ModelError,
    Move,
    Proposal,
    Reply,
    Result,
    RetryableError,
    Strategy,
    Usage,
    focus,
    scorers,
)

PETS = scorers.keywords(["dog", "cat"])


class Own:
    def __init__(self, propose, name="own"):
        self.propose, self.name = propose, name


class Scripted:
    name, max_retries, can_prefill = "scripted", 1, True

    def __init__(self, *replies):
        self.replies, self.requests = itertools.cycle(replies), []

    async def complete(self, request):
        self.requests.append(request)
        if isinstance(reply := next(self.replies), Exception):
            raise reply
        usage = Usage(prompt_tokens=4, completion_tokens=2, requests=1)
        return Reply(request.prefill + reply, usage, continued=bool(request.prefill) and "appended")


def search(propose, model=None, chosen=(PETS,), candidates=3, **arguments):
    arguments = {"budget": Budget(candidates=candidates), "seed": 0} | arguments
    model = model or MockModel("A dog.")
    return focus("Write.", model=model, scorers=chosen, strategy=Strategy(moves=[Own(propose)]), **arguments)


def test_a_ready_text_costs_no_request():
    result = search(lambda state, parent: f"{parent.text} A {state.context}.", context="cat")
    assert (result.text, result.stop_reason, result.usage.requests) == ("A dog. A cat.", "passed", 1)
    made = result.candidates[1]
    assert (made.move, made.parent, made.cost, made.messages) == ("own", 0, 0, [])


def test_a_proposal_is_sent_as_it_is_to_its_own_model_and_spliced():
    async def propose(state, parent):
        wishes = {"schema": {"type": "string"}, "max_tokens": 7, "prefill": "A"}
        return Proposal(
            "Name a pet.", parent=parent, model=other, splice=f"{parent.text} {{}}".format, **wishes
        )

    other = Scripted(" cat.")
    result = search(propose)
    [request] = other.requests
    assert (request.schema, request.max_tokens, request.prefill) == ({"type": "string"}, 7, "A")
    assert (result.text, result.usage.requests, result.usage.completion_tokens) == ("A dog. A cat.", 2, 4)
    assert result.candidates[1].messages == [*request.messages, {"role": "assistant", "content": "A"}]
    assert request.messages == [{"role": "user", "content": "Name a pet."}]


def test_the_state_shows_the_search_and_no_edit_reaches_the_result():
    def propose(state, parent):
        seen.append((state.prompt, len(state.candidates), len(state.rounds), state.candidates[-1].passed))
        with pytest.raises(AttributeError):
            state.prompt = "Other."
        parent.messages[0]["content"] = "Other."
        parent.verdicts.clear()
        return Proposal(state.messages("Be brief."))

    seen = []
    first, second, _ = search(propose).candidates
    assert seen == [("Write.", 1, 1, False), ("Write.", 2, 2, False)]
    assert second.messages[0]["content"] == first.messages[0]["content"] + "\nBe brief."
    assert first.verdicts["keywords"].faults[0].missing == ("cat",)


@pytest.mark.parametrize("strategy", ["hybrid", "prompted_single", "cot", "self_refine", "retry"])
def test_a_candidate_records_the_messages_that_were_sent(strategy):
    model = Scripted("A dog.", "An owl.", "A hen.")
    prompt = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Write."}]
    if strategy == "prompted_single":
        model = Scripted('{"drafts": ["A dog."], "criteria": ["Short?"], "scores": [3], "final": "A hen."}')
    model.can_prefill = False
    result = focus(prompt, model=model, scorers=[PETS], strategy=strategy, budget=Budget(candidates=5))
    sent = [request.messages for request in model.requests if request.messages[0] == prompt[0]]
    assert [c.messages for c in result.candidates] == (sent * 2 if strategy == "prompted_single" else sent)
    assert Result.model_validate_json(result.model_dump_json()) == result


@pytest.mark.parametrize(
    ("propose", "cause"),
    [
        (lambda state, parent: 1 / 0, "ZeroDivisionError"),
        (lambda state: None, "TypeError"),
        (lambda state, parent: 7, "must return a Proposal, a text or None"),
        (lambda state, parent: Proposal([]), "one or more chat messages"),
        (lambda state, parent: Proposal("Go.", parent=0), "parent cannot be 0"),
        (
            lambda state, parent: Proposal("Go.", parent=parent.model_copy(update={"text": "x"})),
            "of this search",
        ),
        (lambda state, parent: Proposal("Go.", model="gpt"), "model cannot be 'gpt'"),
        (lambda state, parent: Proposal("Go.", max_tokens=0), "max_tokens must be a whole number"),
    ],
)
def test_a_move_that_fails_loses_its_turn_and_no_candidate(propose, cause):
    result = search(propose)
    assert [candidate.move for candidate in result.candidates] == ["fresh"] * 3
    assert cause in result.warnings[0]


@pytest.mark.parametrize("splice", [int, lambda text: None])
def test_a_reply_that_cannot_be_spliced_is_charged_and_never_passes(splice):
    model = MockModel(["A dog.", "dog cat"])
    result = search(lambda state, parent: Proposal("Go.", splice=splice), model, candidates=2)
    assert (result.passed, result.candidates[1].cut_off, result.usage.requests) == (False, True, 2)
    assert "own could not splice a reply" in result.warnings[0]


@pytest.mark.parametrize("accepts", [False, True])
def test_a_move_builds_on_a_cut_off_text_only_if_it_asks_to(accepts):
    move, seen = Own(lambda state, parent: parent.text + ";"), []
    move.accepts_cut_off = accepts
    model, strategy = MockModel("DELETE FROM orders WHERE id = 9"), Strategy(moves=[move], max_tokens=3)
    focus("Write.", model=model, scorers=[seen.append], strategy=strategy, budget=Budget(candidates=2))
    assert seen == ["DELETE FROM orders;"] * accepts


def test_a_part_that_was_not_spliced_outranks_no_whole_text():
    chosen = [scorers.keywords(["cat"]), scorers.keywords(["owl"])]
    model = MockModel(["A dog.", "cat owl"])
    assert search(lambda state, parent: Proposal("Go.", splice=int), model, chosen, 2).text == "A dog."


@pytest.mark.parametrize("reply", [ModelError("down"), " "])
def test_a_move_whose_requests_fail_does_not_end_the_search(reply):
    result = search(lambda state, parent: Proposal("Go.", model=Scripted(reply)), candidates=8)
    assert (result.stop_reason, len(result.candidates)) == ("candidates", 7)
    assert "A request of the move own gave no answer, so it was used no more." in result.warnings


def test_half_a_surrogate_pair_does_not_break_a_dump():
    assert '"A cat ? dog"' in search(lambda state, parent: "A cat \ud83d dog").model_dump_json()


def test_endless_ready_texts_do_not_outlast_a_budget_of_tokens():
    numbers = itertools.count()
    result = search(lambda state, parent: str(next(numbers)), budget=Budget(tokens=6))
    assert (result.stop_reason, result.usage.requests) == ("tokens", 3)


def test_a_ready_text_that_is_there_already_passes_the_turn():
    result = search(lambda state, parent: "An owl.", candidates=9)
    assert Counter(candidate.move for candidate in result.candidates) == {"own": 1, "fresh": 8}


@pytest.mark.parametrize(("step", "turns"), [(1, range(45, 60)), (-1, range(25))])
def test_it_gets_as_many_turns_as_it_earns(step, turns):
    own, hinted = itertools.count(100, step * 9), itertools.count(100, -step)
    model = MockModel(lambda prompt: str(next(own if "Go." in prompt else hinted)))
    strategy = Strategy(moves=["fresh", Own(lambda state, parent: Proposal("Go."))], safeguards=False)
    result = focus(
        "Write.", model=model, scorers=[int], strategy=strategy, budget=Budget(candidates=60), seed=0
    )
    assert sum(candidate.move == "own" for candidate in result.candidates) in turns


def test_each_search_makes_its_own_instance_of_a_class():
    class Counting:
        name, turns = "counting", 0

        def propose(self, state, parent):
            self.turns += 1
            return f"Turn {self.turns}."

    assert isinstance(Counting(), Move)
    strategy, budget = Strategy(moves=[Counting]), Budget(candidates=2)
    for _ in range(2):
        result = focus("Write.", model=MockModel("a"), scorers=[PETS], strategy=strategy, budget=budget)
        assert result.candidates[1].text == "Turn 1."


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"moves": [len]}, "needs a name and propose"),
        ({"moves": [Own(len, "hint")]}, "named 'hint' already"),
        ({"moves": [Own(len), Own(len)]}, "named 'own' already"),
        ({"moves": [Own(len)], "name": "retry"}, "would never be used"),
        ({"moves": [Own(len)], "output": "select"}, "would never be used"),
    ],
)
def test_a_move_that_cannot_be_used_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Strategy(**settings)


def test_an_own_model_is_retried_and_charged():
    model = Scripted(RetryableError("busy"), "A dog and a cat.")
    result = focus("Write.", model=model, scorers=[PETS])
    assert isinstance(model, Model)
    assert (result.passed, result.usage) == (True, Usage(prompt_tokens=4, completion_tokens=2, requests=2))


def test_an_own_models_timeout_is_not_swallowed():
    with pytest.raises(TimeoutError, match="my client"):
        focus("Write.", model=Scripted(TimeoutError("my client")), scorers=[PETS])


def test_a_model_that_reports_no_tokens_does_not_outlast_a_budget_of_them():
    class Silent(Scripted):
        async def complete(self, request):
            return Reply(f"Reply {request.seed}", Usage())

    result = focus("Write.", model=Silent(), scorers=[PETS], budget=Budget(tokens=50, candidates=500))
    assert result.stop_reason == "tokens"


def test_a_sync_model_is_told_to_be_async():
    model = Scripted()
    model.complete = lambda request: Reply("A dog.", Usage())
    with pytest.raises(InputError, match="must be async"):
        focus("Write.", model=model, scorers=[PETS])


@pytest.mark.parametrize("returned", ["A dog.", Reply("A dog.", None), Reply(None, Usage())])
def test_an_own_model_that_returns_the_wrong_thing_is_told_so(returned):
    class Wrong(Scripted):
        async def complete(self, request):
            return returned

    with pytest.raises(InputError, match=r"scripted must return a Reply\(text, Usage"):
        focus("Write.", model=Wrong(), scorers=[PETS])
