import pytest

from hybrid_icfa import MockModel, focus
from hybrid_icfa.evaluation.tasks.ifeval import Instructed, pose

TITLED = Instructed(
    "Write a line on rain, with a title such as <<title>>.", [("detectable_format:title", {})]
)
REPEATED = Instructed(
    "Name a fish that lives in the sea. First repeat the request, then answer.",
    [("combination:repeat_prompt", {"prompt_to_repeat": "Name a fish that lives in the sea."})],
)


@pytest.mark.parametrize(
    ("case", "text", "right"),
    [
        (TITLED, "<<Rain>> It falls.", True),
        (TITLED, "It falls.", False),
        (TITLED, f"Sure! {TITLED.prompt}", False),
        (REPEATED, "Name a fish that lives in the sea. Cod.", True),
        (REPEATED, f"{REPEATED.prompt} Cod.", True),
        (REPEATED, REPEATED.prompt, False),
        (REPEATED, "Cod.", False),
        (Instructed("Use no commas.", [("punctuation:no_comma", {})]), "", False),
    ],
)
def test_a_reply_must_follow_the_instructions_and_be_more_than_a_copy(case, text, right):
    assert pose("ifeval-1", case).grade(text) is right


def test_the_checks_add_nothing_to_the_prompt():
    question, model = pose("ifeval-1", TITLED).question, MockModel("<<Rain>> It falls.")
    assert focus(question.prompt, model=model, scorers=question.scorers).passed
    assert model.prompts[0].strip() == TITLED.prompt
