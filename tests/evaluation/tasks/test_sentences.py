import pytest

from hybrid_icfa.evaluation.tasks import load_task, sentences

PROBLEM = sentences.pose("p", ("dog", "ball", "catch", "throw"))
GOOD = "Mr. Lee threw a ball, and his dog caught it."


def complaints(text):
    return [score.feedback for check in PROBLEM.question.scorers if not (score := check(text)).passed]


@pytest.mark.parametrize(
    "text",
    [GOOD, f'"{GOOD}"', f"Here's a sentence:\n\n{GOOD}", f"{'I think. ' * 30}\n**Final answer:** {GOOD}"],
)
def test_a_sentence_passes_however_it_is_introduced(text):
    assert complaints(text) == []
    assert PROBLEM.grade(text)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("A dog caught a ball.", "It must also use: throw."),
        ("Using the words dog, ball, catch and throw: A dog caught a ball.", "It must also use: throw."),
        ("Dog, ball, catch, throw.", "It must use the words naturally, not list them."),
        ("This sentence has a dog and a ball to catch or throw.", "It must describe a scene, not the task."),
        (PROBLEM.question.prompt, "It must describe a scene, not the task."),
        ("I throw a ball. My dog catches it.", "It must be a single sentence."),
        (GOOD[:-1] + " again" * 16, "It must be shorter: at most 25 words, not 26."),
    ],
)
def test_the_search_is_told_what_the_grader_rejects(text, complaint):
    assert complaint in complaints(text)
    assert not PROBLEM.grade(text)


def test_the_start_of_a_good_sentence_only_lacks_words():
    assert complaints("Mr. Lee threw a") == ["It must also use: dog, ball, catch."]


@pytest.mark.parametrize("difficulty", range(1, 6))
@pytest.mark.parametrize("filler", ["zz", "near some"])
def test_words_joined_by_a_filler_pass_the_checks_but_not_the_grader(difficulty, filler):
    for problem in load_task("keywords", limit=10, difficulty=difficulty):
        words = problem.question.prompt.rpartition(": ")[2].rstrip(".").split(", ")
        text = f"{f' {filler} '.join(words).capitalize()}."
        assert all(check(text).passed for check in problem.question.scorers)
        assert not problem.grade(text)


def test_every_check_reads_prose():
    assert all(check.reads_prose for check in PROBLEM.question.scorers)


@pytest.mark.parametrize(
    ("text", "is_one"),
    [
        ("A dog ran. then it sat.", False),
        ("A dog ran, sat, etc. and slept.", True),
        ("At 5 p.m. it sat.", True),
    ],
)
def test_a_small_letter_does_not_hide_a_second_sentence(text, is_one):
    assert PROBLEM.question.scorers[-1](text).passed is is_one
