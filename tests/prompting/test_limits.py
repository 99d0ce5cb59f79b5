import io

import pytest

from hybrid_icfa import InputError, MockModel, focus, scorers
from hybrid_icfa.cli import main
from hybrid_icfa.prompting.task import read_task


def test_a_prompt_is_measured_over_all_its_messages_before_anything_is_sent():
    half, model = {"role": "user", "content": "x" * 5_000_000}, MockModel("A dog.")
    assert len(read_task([half, half]).history) == 1
    with pytest.raises(InputError, match="10,000,000 characters, not 10,000,001"):
        focus([half, half, {"role": "user", "content": "?"}], model=model)
    assert model.prompts == []


def test_standard_input_that_never_ends_is_refused(monkeypatch, capsys):
    class Endless(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, buffer):
            return len(buffer)

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(Endless())))
    assert main(["run", "-"]) == 2
    assert "standard input may have 40,000,000 bytes" in capsys.readouterr().err


def test_a_schema_that_is_too_deep_is_refused():
    schema = {}
    for _ in range(2000):
        schema = {"items": schema}
    with pytest.raises(InputError, match="nested too deeply"):
        scorers.json_schema(schema)
