import pytest

from hybrid_icfa.scorers.ifeval import KINDS, instruction

NAMED = {kind.partition(":")[2]: kind for kind in KINDS}
FEWER = {"relation": "less than"}
SECOND = {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"}


@pytest.mark.parametrize(
    ("name", "arguments", "marked"),
    [
        ("capital_word_frequency", {"capital_frequency": 2, "capital_relation": "less than"}, "OH a |NO NO"),
        ("english_capital", {}, "THE WEATHER W|as FINE, SO WE WALKED THROUGH THE TOWN"),
        ("english_lowercase", {}, "the weather was fine, so |I walked through the Town"),
        ("repeat_prompt", {"prompt_to_repeat": "İ name a fish."}, " İ NAME\n\na |fox."),
        ("repeat_prompt", {"prompt_to_repeat": "Name a fish."}, "Name a |"),
        ("repeat_prompt", {"prompt_to_repeat": "Name a fish."}, "Name a fish.\n|"),
        ("two_responses", {}, "Cod ****** |Cod"),
        ("two_responses", {}, " ******a ****** b ****** |c"),
        ("number_placeholders", {"num_placeholders": 2}, "[name] of|"),
        ("postscript", {"postscript_marker": "P.S."}, "Bye.|"),
        ("constrained_response", {}, "My answer is no. |My answer is yes."),
        ("constrained_response", {}, "No.|"),
        ("json_format", {}, ' ```json\n{"a": 1 |"b": 2}\n```'),
        ("json_format", {}, '```json\n{"a": |'),
        ("json_format", {}, '{"a": 1} |Done.'),
        ("json_format", {}, " |Sure: {}"),
        ("multiple_sections", {"section_spliter": "Day", "num_sections": 2}, "Day 1, Day 1|"),
        ("number_bullet_lists", {"num_bullets": 1}, "* a\n|- b\n* c"),
        ("number_highlighted_sections", {"num_highlights": 2}, "*a*|"),
        ("title", {}, "|Rain"),
        ("title", {}, '"<<Rain|\nfalls"'),
        ("forbidden_words", {"forbidden_words": ["can", "we"]}, "İ candle. |We |CAN, |we"),
        ("frequency", {"keyword": "go", "frequency": 2, **FEWER}, "Go ago |going go"),
        ("letter_frequency", {"letter": "E", "let_frequency": 2, "let_relation": "less than"}, "İİe a|Ee"),
        ("response_language", {"language": "de"}, "the weather was fine"),
        ("nth_paragraph_first_word", SECOND, "So.\n\n |Soon.\n\n|So."),
        ("number_paragraphs", {"num_paragraphs": 2}, "a\n***\nb\n***\n|c"),
        ("number_paragraphs", {"num_paragraphs": 3}, "a *** |*** b"),
        ("number_sentences", {"num_sentences": 2, **FEWER}, "Dr. Lee left. |Go. Now."),
        ("number_words", {"num_words": 3, **FEWER}, "one - two |three four"),
        ("number_words", {"num_words": 3, "relation": "at least"}, "one two|"),
        ("no_comma", {}, "a|, b|, c"),
        ("end_checker", {"end_phrase": "Any questions?"}, "İ.  Any\nquestions?|  Bye."),
        ("end_checker", {"end_phrase": "Any questions?"}, "Bye.|"),
        ("quotation", {}, ' |Hi."'),
        ("quotation", {}, '"Hi.|'),
    ],
)
def test_a_text_goes_wrong_at_its_marks(name, arguments, marked):
    if "english" in name or "language" in name:
        pytest.importorskip("langdetect")
    text = marked.replace("|", "")
    faults = instruction(NAMED[name], **arguments)(text).faults
    assert faults
    for fault in reversed(faults):
        assert not fault.missing
        text = text if fault.at is None else f"{text[: fault.at]}|{text[fault.at :]}"
    assert text == marked


def test_words_that_are_wanted_are_missing_and_have_no_place():
    (absent,) = instruction("keywords:existence", keywords=["Owl", "dog", "cat"])("Dogs.").faults
    (rare,) = instruction("keywords:frequency", keyword="Go", frequency=2, relation="at least")("go").faults
    assert (absent.missing, absent.at, rare.missing, rare.at) == (("Owl", "cat"), None, ("Go",), None)
