import pytest

from hybrid_icfa.evaluation.tasks import game24

PROBLEM = game24.pose("p", (3, 3, 8, 8))
(CHECK,) = PROBLEM.question.scorers


@pytest.mark.parametrize(
    "text",
    [
        "8 / (3 - 8 / 3)",
        "24 = 8/(3-8/3).",
        "8 * 3 = 24 is no use.\n**Answer:** **8 ÷ (3 − 8 ÷ 3) = 8 ÷ (1/3) = 24**",
        r"\[ \boxed{\frac{8}{3 - \frac{8}{3}}} \]",
        "Answer: 8 / (3 - 8 / 3)\n\nCheck: 3 - 8/3 = 1/3.",
    ],
)
def test_expressions_are_read_as_models_write_them(text):
    assert PROBLEM.grade(text)


@pytest.mark.parametrize(
    ("text", "feedback"),
    [
        ("24", "It must end with one expression."),
        ("8 * 3 = 24", "It must use each of 3, 3, 8, 8 exactly once."),
        ("8 + 8 + 3 + 3 = 24", "It must equal 24, and 8 + 8 + 3 + 3 is 22."),
        ("8 * 8 / (3 - 3)", "It must be a valid expression with only + - * / and brackets."),
        ("8**8**3**3", "It must be a valid expression with only + - * / and brackets."),
        ("8 // (3 - 8 / 3", "It must be a valid expression with only + - * / and brackets."),
        ("Answer:\n8 + 8 + 3 + 3\n8 / (3 - 8 / 3)", "It must equal 24, and 8 + 8 + 3 + 3 is 22."),
    ],
)
def test_feedback_names_the_fault(text, feedback):
    assert (CHECK(text).passed, CHECK(text).feedback) == (False, feedback)
