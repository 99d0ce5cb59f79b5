from html.parser import HTMLParser
from types import SimpleNamespace

import pytest

from hybrid_icfa import Budget, Fault, InputError, MockModel, Result, Score, answers, focus, rerank, scorers

HOSTILE = "</pre><script>alert(1)</script> $x$ [red]\x1b[2J &amp; {0}"
SHOWN = HOSTILE.replace("\x1b", "\\x1b")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.verbatim = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.tags[-1] == "pre":
            self.verbatim.append(data)


@pytest.fixture
def hostile():
    result = rerank([HOSTILE, "other"], scorers=[lambda text: text == HOSTILE])
    return result.model_copy(update={"warnings": [HOSTILE], "answer": HOSTILE})


def test_printing_gives_the_text_and_then_how_it_went():
    model = MockModel(lambda prompt: "A dog ran." if "also use" in prompt else "A cat\nran.")
    result = focus("Write.", model=model, scorers=[scorers.keywords(["dog"])], seed=0)
    text, gap, outcome, spent = str(result).splitlines()
    assert (text, gap) == ("A dog ran.", "")
    assert outcome == f"Passed · {len(result.candidates)} candidates in 2 rounds · stop reason: passed"
    assert spent.startswith(f"{result.usage.requests} requests, {result.usage.completion_tokens} completion")


def test_a_failure_and_a_vote_are_told():
    failed = focus("Write.", model=MockModel("no"), scorers=[lambda text: False], budget=Budget(candidates=1))
    assert "No candidate passed · 1 candidate in 1 round · stop reason: candidates" in str(failed)
    assert "Answer: 4\nChosen" in str(rerank(["It is 4.", "So 4.", "It is 5."], answer=answers.number))


def test_the_repr_does_not_grow_with_the_search():
    result = rerank([f"text {number}" for number in range(200)], scores={"rank": range(200)})
    assert repr(result).startswith("Result(text='text 199', stop_reason='done', usage=Usage(")
    assert len(repr(result)) < 200


def test_model_text_cannot_act_on_a_terminal(hostile):
    hostile._repr_pretty_(SimpleNamespace(text=(printed := []).append), cycle=False)
    assert printed == [str(hostile)]
    assert str(hostile).count(SHOWN) == 3
    assert "\x1b" not in str(hostile) + repr(hostile)


def test_model_text_is_no_markup_in_a_notebook(hostile):
    page = Page(hostile._repr_html_())
    assert set(page.tags) == {"div", "pre", "details", "summary", "table", "tr", "th", "td"}
    assert page.tags.count("tr") == 3
    assert "".join(page.verbatim).count(SHOWN) == 4  # chosen, answer, warning, candidate


def test_the_faults_messages_serve_as_feedback_unless_there_is_some():
    faults = [Fault("Too rude.", at=3), Fault("Too rude.", at=9), Fault("No date.", path=["when", 0])]
    assert Score(0, False, faults=faults).feedback == "Too rude.\nNo date."
    assert Score(0, False, "Be kind.", faults=faults).feedback == "Be kind."
    assert Score(0, False, faults=[]).feedback is None


def test_faults_reach_the_result_and_survive_a_dump():
    faults = (Fault("Too rude.", at=3), Fault("No date.", path=("when", 0), missing=("today",)))
    result = rerank(["a"], scorers=[lambda text: Score(0, False, faults=iter(faults))])
    for each in (result, Result.model_validate_json(result.model_dump_json())):
        assert each.candidates[0].verdicts["lambda"].faults == faults


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Fault(None), "message must be text"),
        (lambda: Fault("No.", at=-1), "offset must be a whole number"),
        (lambda: Fault("No.", path="city"), "path must be a list of keys"),
        (lambda: Fault("No.", missing="dog"), "missing must be a list of words"),
        (lambda: Score(0, faults=["No."]), "faults must be a list of Fault"),
        (lambda: Score(0, faults=Fault("No.")), "faults must be a list of Fault"),
    ],
)
def test_a_fault_of_the_wrong_shape_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
