import pytest

from hybrid_icfa.errors import InputError
from hybrid_icfa.evaluation.tasks.grading import answer_grader, keyword_grader
from hybrid_icfa.evaluation.tasks.guards import is_echo
from hybrid_icfa.scorers.readability import is_word_list

WORDS = ["dog", "ball", "catch", "throw"]
PROMPT = "Write a short story about a dog that can catch any ball you throw."


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("A boy threw the ball. His dog caught it.", True),
        ("The **dog** **catches** the **ball** that I **throw**.", True),
        ("Sure, here it is:\n\nA boy throws a ball and his dog catches it.", True),
        ("My dog catches a ball that I throw, and the answer is always a wag.", True),
        (f"{PROMPT}\nA boy throws a ball and his dog catches it.", True),
        ("A boy threw the ball to his dog.", False),
        (PROMPT, False),
        (f"Sure! {PROMPT.upper()}", False),
        ("Here is a story with a dog, a ball to catch and a throw: It was a sunny day.", False),
        ("dog ball catch throw", False),
        ("1. Dog\n2. Ball\n3. Catch\n4. Throw", False),
    ],
)
def test_keyword_grader(text, right):
    assert keyword_grader(PROMPT, WORDS)(text) is right


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("dog and ball", True),
        ("A park, where dog, ball, catch, and throw thrive.", True),
        ("I saw a dog, a ball, a catch and a throw today.", True),
        ('The "dog" likes "ball" games.', True),
        ("My dog catches balls that I throw.", False),
        ("The dog runs.", False),
    ],
)
def test_word_lists(text, listed):
    assert is_word_list(text, WORDS) is listed


def test_an_echo_is_most_of_the_prompt_and_little_else():
    assert is_echo(PROMPT, PROMPT.replace("Write", "Here is"))
    assert not is_echo(PROMPT, "a dog that can")
    assert not is_echo(PROMPT, f"{PROMPT} Rex was such a dog, and he knew it.")
    assert not is_echo("", "")


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        ("8", ["8", "It makes $8.00.", r"\boxed{8}", "Answer: 8 (5 + 3)"], ["48", "-8", "8 or 9", ""]),
        ("1,400", ["1400", "$1,400"], ["1.4", "400"]),
        ("0.5", ["1/2", ".50"], ["5"]),
        ("10000000001", ["10000000001"], ["10000000002"]),
        ("B", ["B", "(b)", "The answer is B."], ["A", "A or B", "Because"]),
        (
            "Paris",
            ["paris.", "**Paris**", "The capital is Paris.", "Paris is the capital.", "Hm.\nParis"],
            ["Lyon or Paris", "Lyon, Paris", "It is not Paris.", "Paris is not it.", "Parisian"],
        ),
        ("the Nile", ["Nile", "The answer is the Nile.\n\nIt is long."], ["Nile?\nAnswer: Amazon"]),
        ("no", ["No.", "No, it cannot."], ["Yes", "No idea", "No, yes"]),
        ("C++", ["c++"], ["C"]),
        ("2 March 2020", ["2 march 2020"], ["2020"]),
    ],
)
def test_answer_grader(gold, right, wrong):
    grade = answer_grader("Which one do we want here?", gold)
    assert [text for text in right + wrong if grade(text)] == right


def test_a_question_that_ends_on_its_answer_is_not_solved_by_repeating_it():
    prompt = "Tom had 10 pens. How many are left once he loses 5?"
    grade = answer_grader(prompt, "5")
    assert not grade(prompt)
    assert grade(f"{prompt}\nAnswer: 5")


def test_bad_keys_are_refused():
    with pytest.raises(InputError, match="empty"):
        answer_grader("Why?", " ")
    with pytest.raises(InputError, match="list of words"):
        keyword_grader("Write.", "dog")
