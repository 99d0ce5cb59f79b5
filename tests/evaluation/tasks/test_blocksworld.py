import pytest

from hybrid_icfa.evaluation.tasks import blocksworld
from hybrid_icfa.evaluation.tasks.sources import read_json

START = {"red": "blue", "blue": "table", "orange": "table"}
PROBLEM = blocksworld.pose("p", blocksworld.Stacking(START, {"blue": "orange"}, ()))
(CHECK,) = PROBLEM.question.scorers
STEPS = ["unstack red from blue", "put down red", "pick up blue", "stack blue on orange"]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(f"{number}. **{step.title()}** (as allowed)" for number, step in enumerate(STEPS, 1)),
        "Unstack red from blue and put it down, then pick up the blue block and stack it on orange.",
        "We cannot pick up blue yet.\nAnswer:\n" + "\n".join(STEPS),
        "(unstack red blue)\n(put-down red)\n(pick-up blue)\n(stack blue orange)",
    ],
)
def test_plans_are_read_as_models_write_them(text):
    assert PROBLEM.grade(text)


def test_a_prefix_gains_until_it_goes_wrong():
    values = [CHECK("\n".join(STEPS[:length])).value for length in range(5)]
    assert values == sorted(set(values))
    wrong = CHECK("unstack red from blue\npick up blue")
    assert wrong.value < values[1]
    assert wrong.feedback == 'To "pick up blue", the hand must be empty.'


def test_the_valid_plans_are_those_that_planbench_found(data_dir):
    instances = read_json(blocksworld.FILE, data_dir)["instances"]
    ours = [
        blocksworld.pose("", blocksworld.read_instance(i)).grade(i["llm_raw_response"]) for i in instances
    ]
    assert ours == [instance["llm_correct"] for instance in instances]
    assert sum(ours) == 49
