import asyncio
import sqlite3
from contextlib import closing
from dataclasses import fields, replace

import pytest

from hybrid_icfa import MockModel, ModelError
from hybrid_icfa.models import Reply, Request, Token
from hybrid_icfa.models.cache import Cache, CachedModel, StorageError
from hybrid_icfa.values import Usage

REQUEST = Request([{"role": "user", "content": "Hello."}], max_tokens=9, temperature=0.8, seed=1)
OTHER_VALUES = {int: 2, float: 0.1, bool: True, str: "Well"}


@pytest.fixture
def cache(tmp_path):
    with closing(Cache(tmp_path / "cache.sqlite")) as opened:
        yield opened


def texts(model, *requests):
    async def at_once():
        return await asyncio.gather(*map(model.complete, requests))

    return [reply.text for reply in asyncio.run(at_once())]


def test_equal_requests_stay_distinct_samples_and_replay_in_order(cache):
    model = MockModel(["one", "two", "three"])
    assert texts(CachedModel(model, cache, ["a"]), REQUEST, REQUEST) == ["one", "two"]
    assert texts(CachedModel(model, cache, ["a"]), REQUEST, REQUEST, REQUEST) == ["one", "two", "three"]
    assert len(model.prompts) == 3


@pytest.mark.parametrize("field", fields(Request), ids=lambda field: field.name)
def test_every_field_of_a_request_is_in_its_key(cache, field):
    other = OTHER_VALUES.get(field.type) or ({"type": "object"} if field.name == "schema" else [])
    model = MockModel(["one", "two"])
    texts(CachedModel(model, cache, []), REQUEST)
    assert texts(CachedModel(model, cache, []), replace(REQUEST, **{field.name: other})) == ["two"]


def test_scopes_and_models_share_nothing(cache):
    model = MockModel(["one", "two", "three"])
    assert [texts(CachedModel(model, cache, scope), REQUEST) for scope in "ab"] == [["one"], ["two"]]
    model.name = "another"
    assert texts(CachedModel(model, cache, "a"), REQUEST) == ["three"]


def test_a_failure_is_not_kept_and_its_retry_is_the_same_sample(cache):
    script = iter([None, "late"])

    def reply(prompt):
        if text := next(script):
            return text
        raise ModelError("down")

    first = CachedModel(MockModel(reply), cache, [])
    with pytest.raises(ModelError):
        texts(first, REQUEST)
    assert texts(first, REQUEST) == texts(CachedModel(MockModel("fresh"), cache, []), REQUEST) == ["late"]


def test_a_reply_comes_back_whole(cache):
    reply = Reply("7", Usage(prompt_tokens=4, estimated=True), True, [Token("7", [("8", 0.25)])], ["Odd."])
    cache.put(b"key", 0, reply)
    assert cache.get(b"key", 0) == reply


def test_it_tells_whether_its_model_can_prefill_now(cache):
    model = MockModel("x")
    cached = CachedModel(model, cache, [])
    for model.can_prefill in (True, False):
        assert cached.can_prefill is model.can_prefill


def test_a_damaged_or_newer_file_is_named(tmp_path):
    (tmp_path / "damaged").write_bytes(b"not a database" * 99)
    with pytest.raises(StorageError, match="damaged; delete it"):
        Cache(tmp_path / "damaged")
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(StorageError, match="format 2"):
        Cache(tmp_path / "newer")
