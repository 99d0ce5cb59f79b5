import asyncio
import functools
import sqlite3
import threading
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, ValidationInfo, field_validator

from hybrid_icfa import InputError, MockModel, afocus, focus, rerank, scorers

CITIES = ["Rome", "Oslo"]


def quoted(text, source):
    return text in source


async def quoted_later(text, source):
    return text in source


def passing_on(function):
    return functools.wraps(function)(lambda *args, **named: function(*args, **named))


class Quoter:
    def __call__(self, text, source):
        return text in source

    @passing_on
    def method(self, text, source):
        return text in source


class Trip(BaseModel):
    city: str

    @field_validator("city")
    @classmethod
    def is_in_the_source(cls, city, info: ValidationInfo):
        assert city in info.context
        return city


def search(*chosen, replies=CITIES, **arguments):
    return focus("Name the city.", model=MockModel(replies), scorers=chosen, **arguments)


@pytest.mark.parametrize(
    "scorer",
    [
        quoted,
        quoted_later,
        Quoter(),
        Quoter().method,
        passing_on(quoted),
        functools.cache(quoted),
        lambda text, *, source: text in source,
        lambda text, source, /, strict=True: text in source,
        functools.partial(lambda flag, text, source: text in source, True),
        scorers.prefix_safe(quoted),
        scorers.batch(lambda texts, source: [text in source for text in texts]),
    ],
)
def test_a_second_required_parameter_gets_the_context(scorer):
    assert search(scorer, context="To Oslo").text == "Oslo"
    assert rerank(CITIES, scorers=[scorer], context="To Oslo").text == "Oslo"
    awaited = afocus("Name it.", model=MockModel(CITIES), scorers=[scorer], context="To Oslo")
    assert asyncio.run(awaited).text == "Oslo"


@pytest.mark.parametrize("context", [0, "", [], threading.Lock()])
def test_any_object_arrives_as_it_is_and_is_not_stored(context):
    result = search(lambda text, given: given is context, context=context)
    assert result.passed
    assert "context" not in result.model_dump_json()


def test_other_scorers_are_called_as_ever():
    supplied = functools.wraps(quoted)(lambda text: quoted(text, "Oslo"))
    others = [supplied, lambda text, size=4: len(text) == size, str.istitle, scorers.max_words(1), bool]
    result = search(quoted, *others, context="Rome or Oslo")
    assert (result.text, result.passed, result.warnings) == ("Oslo", True, [])


def test_a_validator_gets_it_when_it_checks_and_when_the_result_is_parsed():
    replies = [f'{{"city": "{city}"}}' for city in CITIES]
    result = search(scorers.json_schema(Trip), replies=replies, context="To Oslo")
    assert (result.parsed.city, result.warnings) == ("Oslo", [])
    assert result.candidates[0].verdicts["json_schema"].faults[0].path == ("city",)


def test_a_validator_may_use_a_connection_of_the_calling_thread():
    class Row(BaseModel):
        id: Annotated[
            int, AfterValidator(lambda n, info: info.context.execute("SELECT ?", [n]).fetchone()[0])
        ]

    result = search(scorers.json_schema(Row), replies='{"id": 7}', context=sqlite3.connect(":memory:"))
    assert (result.parsed.id, result.warnings) == (7, [])


@pytest.mark.parametrize("idle", [len, lambda text, context=None: True, scorers.json_schema({})])
def test_a_context_that_nothing_takes_is_refused(idle):
    with pytest.raises(InputError, match="nothing here takes the context"):
        search(idle, context="To Oslo")
    with pytest.raises(InputError, match="nothing here takes the context"):
        rerank(CITIES, scorers=[idle], context="To Oslo")


def test_a_scorer_that_lacks_its_context_is_told_so():
    with pytest.raises(InputError, match=r"quoted failed on every candidate.*pass context="):
        search(quoted)
