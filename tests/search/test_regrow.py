"""Which starts `regrow` goes on from, and how far."""

import pytest

from hybrid_icfa import Budget, Fault, InputError, Score, Strategy, focus, scorers
from hybrid_icfa.models import Reply
from hybrid_icfa.models.protocol import Token
from hybrid_icfa.values import Usage

PETS = scorers.keywords(["dog", "cat"])


class Continuing:
    """Writes the draft, a word to a token, and hands a prefill to `go_on`."""

    name, max_retries, can_prefill = "m", 0, True

    def __init__(self, draft, go_on=lambda request: ".", nearly=None):
        self.draft, self.go_on, self.nearly, self.requests = draft, go_on, nearly or {}, []

    async def complete(self, request):
        self.requests.append(request)
        words = self.go_on(request) if request.prefill else f" {self.draft}"
        pieces = [f" {word}" for word in words.split()] if words.startswith(" ") else [words]
        kept = pieces[: request.max_tokens]
        return Reply(
            (request.prefill + "".join(kept)).strip(),
            Usage(prompt_tokens=5, completion_tokens=len(kept)),
            cut_off=kept != pieces,
            tokens=[Token(piece, self.nearly.get(piece, ())) for piece in kept if request.logprobs],
            continued=bool(request.prefill) and "appended",
        )


def search(model, checks=PETS, candidates=2, **settings):
    strategy = Strategy(moves=["regrow"], rho=0.01, **settings)
    budget = Budget(candidates=candidates)
    return focus("Write.", model=model, scorers=[checks], strategy=strategy, budget=budget, seed=0)


@pytest.mark.parametrize(
    ("word", "token", "expected"),
    [
        ("cat", " cat", "A dog met a cat."),
        ("cat", " Cat", "A dog met a Cat."),
        ("cat", " cats", "A dog met a cats."),
        ("caterpillar", " cater", "A dog met a caterpillar."),
        ("caterpillar", " ca", "A dog."),
        ("cat", "cat", "A dog."),  # it would join the word before
        ("cat", " cattle", "A dog."),  # the check does not count it
    ],
)
def test_a_swerve_puts_in_a_named_word_that_the_model_nearly_wrote(word, token, expected):
    model = Continuing("A dog met a bird there", nearly={" bird": [(" bird", 0.6), (token, 0.2)]})
    assert search(model, scorers.keywords(["dog", word])).text in (expected, model.draft)
    assert model.requests[-1].prefill + "." == expected


@pytest.mark.parametrize(("swerve", "prefill"), [(0.1, "A dog met a cat"), (0.3, "A dog"), (None, "A dog")])
def test_a_word_that_was_too_unlikely_is_not_put_in(swerve, prefill):
    model = Continuing("A dog met a bird there", nearly={" bird": [(" cat", 0.2)]})
    search(model, swerve=swerve)
    assert model.requests[-1].prefill == prefill
    assert model.requests[0].logprobs == (swerve is not None)


def test_a_word_that_the_feedback_warns_of_is_not_put_in():
    def no_cat(text):
        return Score(("dog" in text) / 2 - ("cat" in text) / 4, passed=False, feedback="Never say cat.")

    model = Continuing("A dog met a bird there", nearly={" bird": [(" cat", 0.4)]})
    search(model, scorers.prefix_safe(no_cat), candidates=6)
    assert not any("cat" in request.prefill for request in model.requests)


def test_a_swerve_takes_the_missing_words_of_a_fault_over_its_prose():
    def wants_a_cat(text):
        faults = [Fault("Ein Tier fehlt, kein crow.", missing=["cat"])]
        return Score(0.8 * ("cat" in text) + 0.9 * ("crow" in text), False, faults=faults)

    model = Continuing("A dog met a bird there", nearly={" bird": [(" crow", 0.4), (" cat", 0.2)]})
    search(model, scorers.prefix_safe(wants_a_cat))
    assert model.requests[-1].prefill == "A dog met a cat"


def test_a_swerve_puts_in_a_whole_phrase():
    model = Continuing("A dog ate a bone", nearly={" bone": [(" ice", 0.2)]})
    search(model, scorers.keywords(["dog", "ice cream"]))
    assert model.requests[-1].prefill == "A dog ate a ice cream"


@pytest.mark.parametrize(
    ("check", "settings", "asked"),
    [
        (PETS, {}, [True, False]),  # nothing follows the last
        (scorers.prefix_safe(lambda text: False), {}, [True, False]),
        (PETS, {"output": "select"}, [False, False]),
        (lambda text: PETS(text), {}, [False, False]),
        (scorers.forbidden(["dog"]), {}, [True, False]),
        (scorers.forbidden(["dog"]), {"swerve": None}, [False, False]),
        (scorers.max_words(1), {"moves": ["regrow"]}, [False, False]),
        (scorers.json_schema({"type": "object"}), {}, [False, False]),
    ],
)
@pytest.mark.parametrize("budget", [Budget(candidates=2), Budget(requests=2)])
def test_logprobs_are_asked_for_only_where_a_swerve_could_follow(check, settings, asked, budget):
    model = Continuing("A dog met a bird")
    focus("Write.", model=model, scorers=[check], strategy=Strategy(**settings), budget=budget)
    assert [request.logprobs for request in model.requests] == asked


def test_a_good_start_is_kept_from_a_text_that_ends_badly():
    def short_pets(text):
        return PETS(text) if len(text.split()) < 6 else Score(0, passed=False)

    model = Continuing("A dog ran on and on and on and on", lambda request: " and a cat.")
    assert search(model, scorers.prefix_safe(short_pets)).text == "A dog and a cat."


def test_strides_are_short_at_first_and_grow_until_a_long_sequel_fits():
    model = Continuing("A dog ran" + " on" * 40, lambda request: " far" * 40 + " cat")
    result = search(model, candidates=16)
    strides = [request.max_tokens for request in model.requests if request.prefill == "A dog"]
    assert result.passed
    assert strides[0] < 20
    assert strides == sorted(strides)


def test_a_start_that_meets_every_check_is_given_room_to_end():
    model = Continuing("A dog met a bird", lambda request: " far" * 100, nearly={" bird": [(" cat", 0.2)]})
    assert search(model).passed


def test_a_swerve_must_be_a_chance():
    with pytest.raises(InputError, match="swerve"):
        Strategy(swerve=2)


@pytest.mark.parametrize(
    ("nearly", "prefill"),
    [({" Bo": [("Al", 0.1)]}, "Al"), ({" Cy": [(" Al", 0.1)]}, "Bo Al")],
    ids=["as the first word", "later"],
)
def test_a_swerve_hears_what_only_the_whole_text_was_told(nearly, prefill):
    def early(text):
        names = text.rstrip(".").split()
        return Score(float("Al" in names[:2]), passed=False, feedback="Al is early." * (len(names) > 2))

    model = Continuing("Bo Cy Al", nearly=nearly)
    search(model, scorers.prefix_safe(early))
    assert model.requests[-1].prefill == prefill
