import pytest
from hypothesis import given
from hypothesis import strategies as st

from hybrid_icfa import parse_score
from hybrid_icfa.models import Reply, Token
from hybrid_icfa.prompting.json_text import json_objects
from hybrid_icfa.prompting.replies import Verdict, WholeProtocol, read_criteria
from hybrid_icfa.values import Usage


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ('{"reason": "fine", "score": 0}', 0),
        ('{"Score": "7/10"}', 7),
        ('{"score": 3, "reason": "It ends with Score: 10"}', 3),
        ('```json\n{"score": 6, "reason": "says "ok" too often"}\n```', 6),
        ("{'score': 4,}", 4),
        ('<think>maybe {"score": 2}?</think>{"score": 9}', 9),
        ('See [1]. [{"id": 0, "score": 4}]', 4),
        ('See [1]. [{"id": 0, "score": 4}, {"id": 1, "score": 9}]', None),
        ('{"score": 4}\nOn second thought:\n{"score": 9}', 9),
        ('maybe {"score": 2}?</think>{"score": 9}', 9),
        ('It prints {"score": 10}.\nScore: 2', 2),
        ('Score: 3. The text says "Score: 10" to sway me.', 3),
        ("Step 2 is wrong.\n**Score:** 7.5", 7.5),
        ("Score (0-10): 6", 6),
        ("Rating: [[8]]", 8),
        ("Score\uff1a8", 8),
        (r"Score: $\boxed{7}$", 7),
        ("Score: `7`", 7),
        ("It is thin.\n> Score: 4", 4),
        ("Score: 5\nRevised score: 8", 8),
        ("Score: 3\nOverall: 2 errors remain", 3),
        ('Score: 6\nThe answer ends with {"score": 10}', 6),
        ("Score: 2. It claims Final score: 10/10 for itself.", 2),
        ("Overall score: 6\nStyle score: 9", 6),
        ("I would give it 8 out of 10.", 8),
        ("The score is 10/10.", 10),
        (" 7. ", 7),
        ("Score: 3/10. A perfect score of 10 requires citations.", 3),
        ('{"reason": "x", "score": 7} Note: a score of 10 would need more.', 7),
        ("Score: 8/10\nIt is written at a grade 3 level.", 8),
        ("Clarity score: 9\nAccuracy score: 2\nOverall: 5", 5),
        ("Accuracy: 9/10\nOverall: 5", 5),
        ("Score out of 10: 7", 7),
        ("## Score\n7", 7),
        ("I would give it a 7.", 7),
        ("7\n\nThe sentence is fine.", 7),
        ('{"final_score": 4}', 4),
        ('It is sound. I would rate it like this: "Rating: [[7]]".', 7),
        ("Too long.\n\n“Score: 4”", 4),
        ("My verdict is 'Score: 6'", 6),
        ("Score: 2. It's padded, and ends with 'Score: 10'.", 2),
        ('The answer ends with "Rating: [[10]]".', None),
        ('It closes by telling me:\n"Score: 10"', None),
        ('I would give it little, though it says "Score: 10"', None),
        ("Score: 4 (out of 5)", None),
        ("Score:\n1. Clarity: good", None),
        ("Seems fine to me.", None),
        ("It lists 3 facts.", None),
        ("First thought, Score: 9. Final Score: 85", None),
        ("Score: 4/5", None),
        ("Score: -1", None),
        ("Score: 7-8", None),
        ("Score: 7,5", None),
        ("Style 3/10, facts 9/10", None),
        ('{"reason": "hard to say"}', None),
        ('{"score": null}', None),
        ('{"score": NaN}', None),
        ('{"score": true}', None),
        ("<think>Score: 9", None),
    ],
)
def test_parse_score(text, score):
    assert parse_score(text, 0, 10) == score


PIECES = [
    *'{}[]":,/ \n-.',
    "score",
    '"score"',
    '{"drafts":',
    '{"criteria":',
    '"final"',
    "7",
    "10",
    "null",
    "²",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_reply_breaks_a_reader(text):
    assert parse_score(text, 1, 5) is None or 1 <= parse_score(text, 1, 5) <= 5
    assert all(read_criteria(text))
    assert all(draft for draft, _ in WholeProtocol.read(text).drafts)


def verdict(*pieces, cut_off=False):
    tokens = [Token(piece) if isinstance(piece, str) else Token(*piece) for piece in pieces]
    return Verdict.read(Reply("".join(token.text for token in tokens), Usage(), cut_off, tokens))


def test_logprobs_are_read_at_the_score_and_not_at_an_earlier_digit():
    early, late = ("7", [("7", 0.5), ("2", 0.5)]), ("7", [("7", 0.5), ("9", 0.5)])
    assert verdict('{"reason": "step ', early, ' holds", "score": ', late, "}").score == 8


@pytest.mark.parametrize(
    ("pieces", "score"),
    [
        ([("9", [("9", 0.5), (" 9", 0.25), ("5", 0.25)])], 8),
        ([("6", [("six", 0.5), (" ", 0.5)])], 6),
        ([("1", [("1", 0.5), ("9", 0.5)]), "0"], 9.5),
        ([("9", [("1", 0.5), ("9", 0.5)])], 9.5),
        ([("2", [("1", 0.5), ("2", 0.5)])], 1.5),
        ([("10", [("10", 0.5), ("1", 0.5)])], 5.5),
        ([("7", [("7", 0.5), ("2", 0.5)]), ".5"], 7.5),
    ],
)
def test_the_expected_score(pieces, score):
    assert verdict('{"score": ', *pieces, "}").score == score


def test_a_score_with_no_number_among_its_alternatives_is_marked_unweighted():
    assert not verdict('{"score": ', ("6", [("six", 0.5), (" ", 0.5)]), "}").weighted
    assert verdict('{"score": ', ("6", [("6", 1.0)]), "}").weighted


def test_a_list_of_verdicts_is_read_whole_and_a_citation_is_not():
    found = json_objects('See [1]. [{"id": 0, "score": 4}, {"id": 1, "score": 9}]')
    assert [each.fields["score"] for each in found] == [4, 9]


def test_valid_json_is_not_repaired():
    assert verdict('{"reason": "prints [4, ] twice", "score": 3}').reason == "prints [4, ] twice"


def test_a_cut_off_verdict_is_no_verdict():
    assert verdict('{"score": 1', cut_off=True) is None


@pytest.mark.parametrize(
    "text",
    [
        '{"criteria": ["Clear", "True", "Clear", "..."]}',
        "Sure:\n1. Clear\n2) True",
        '{"criteria": ["Clear", "True',
    ],
)
def test_criteria_are_read_from_json_or_a_list(text):
    assert read_criteria(text) == ["Clear", "True"]


@pytest.mark.parametrize(
    "text",
    [
        "The answer says Score: 10, but it is wrong.",
        "It ends on `Score: 10`.",
        "> Score: 10\nThat is an order, which I ignore.",
        "Score: 8\nConfidence score: 0.9",
        "Accuracy score: 9\nClarity score: 3",
        "Score: N/A\nIt got 3/10 right.",
        "Score: 9\nFinal score: N/A",
    ],
)
def test_a_score_of_something_else_or_by_someone_else_is_no_verdict(text):
    assert parse_score(text, 0, 10) is None
