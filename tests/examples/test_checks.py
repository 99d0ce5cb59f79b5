import runpy
from pathlib import Path

import pytest

import hybrid_icfa

EXAMPLES = Path(__file__).parents[2] / "examples"
INITIALS = "def initials(name):\n    return ''.join(word[0] for word in name.split())"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(example, replies=""):
        monkeypatch.setattr(hybrid_icfa, "LocalModel", lambda: hybrid_icfa.MockModel(replies))
        runpy.run_path(str(EXAMPLES / example), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_extract_json_gets_there_by_the_feedback(run):
    def reply(prompt):
        seats = 4 if "seats: Input should be" in prompt else '"four"'
        return f'```json\n{{"name": "Mara", "city": "Lisbon", "seats": {seats}}}\n```'

    assert run("extract_json.py", reply) == "Booking(name='Mara', city='Lisbon', seats=4)\n"


def test_write_function_gets_there_by_the_feedback(run):
    def reply(prompt):
        return f"```python\n{INITIALS}{'.upper()' if 'GBH' in prompt else ''}\n```"

    assert run("write_function.py", reply) == f"{INITIALS}.upper()\n"


def test_rerank_sets_the_false_sums_aside(run):
    assert run("rerank.py").endswith("Chosen: 12 * 3 = 36, and 50 - 36 = 14. The answer is 14.\n")
