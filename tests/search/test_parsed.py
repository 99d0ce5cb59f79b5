import pytest
from pydantic import BaseModel, field_validator

from hybrid_icfa import Budget, MockModel, Result, focus, rerank, scorers


class Table(BaseModel):
    seats: int


FENCED = 'Here:\n```json\n{"seats": 4}\n```'


def search(reply, *checks, **more):
    return focus("Book.", model=MockModel(reply), scorers=checks, budget=Budget(candidates=2), **more)


@pytest.mark.parametrize("strategy", ["hybrid", "best_of_n", "direct", "prompted"])
def test_a_pydantic_model_gives_its_object(strategy):
    assert search(FENCED, scorers.json_schema(Table), strategy=strategy).parsed == Table(seats=4)


def test_a_schema_gives_plain_json_in_a_rerank_too():
    assert rerank(["[1,", "[]"], scorers=[scorers.json_schema({"type": "array"})]).parsed == []


def test_nothing_is_parsed_without_a_schema_that_passed():
    assert search('{"seats": "many"}', scorers.json_schema(Table)).parsed is None
    assert search(FENCED, scorers.max_words(20)).parsed is None


def test_another_check_may_fail():
    result = search(FENCED, scorers.max_words(1), scorers.json_schema(Table))
    assert (result.passed, result.parsed) == (False, Table(seats=4))


def test_it_is_not_stored():
    result = search(FENCED, scorers.json_schema(Table))
    assert "parsed" not in result.model_dump()
    assert Result.model_validate_json(result.model_dump_json()) == result.model_copy(update={"parsed": None})


def test_a_validator_that_changes_its_mind_loses_no_text():
    free = [4, 4]  # the check reads the whole text, and then what is in brackets

    class Taken(Table):
        @field_validator("seats")
        @classmethod
        def take(cls, seats):
            return free.pop()

    result = search('{"seats": 4}', scorers.json_schema(Taken))
    assert result.text == '{"seats": 4}'
    assert result.parsed is None
    assert "could not be parsed again: IndexError" in result.warnings[0]
