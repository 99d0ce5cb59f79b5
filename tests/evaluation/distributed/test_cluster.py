import asyncio
import socket
from contextlib import AsyncExitStack

import pytest
import ray
from harness import Seeded, pet_problems

from hybrid_icfa import InputError
from hybrid_icfa.evaluation import evaluate
from hybrid_icfa.evaluation.distributed import cluster


@pytest.mark.parametrize("scheme", ["", "ray://"])
def test_an_address_where_nothing_listens_is_named_at_once(scheme, tmp_path, monkeypatch):
    monkeypatch.setattr(ray, "init", lambda **_: pytest.fail("Ray was left to retry"))
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"{scheme}127.0.0.1:{idle.getsockname()[1]}")
        with pytest.raises(InputError, match="cannot join the Ray cluster at RAY_ADDRESS: ConnectionRefused"):
            evaluate(pet_problems(), ["direct"], model=Seeded(), out=tmp_path, task="pets", ray=True)


@pytest.fixture
def events(monkeypatch):
    """Stands in for Ray, and notes each start and stop."""
    events = []
    monkeypatch.setattr(cluster, "_connect", lambda: events.append("start"))
    monkeypatch.setattr(ray, "shutdown", lambda: events.append("stop"))
    monkeypatch.setattr(ray, "is_initialized", lambda: events[-1:] == ["start"])
    return events


def test_runs_that_overlap_share_one_cluster_until_the_last_ends(events):
    async def overlap():
        first, second = AsyncExitStack(), AsyncExitStack()
        await asyncio.gather(*(run.enter_async_context(cluster.connected()) for run in (first, second)))
        await first.aclose()
        assert events == ["start"]
        await second.aclose()

    asyncio.run(overlap())
    assert events == ["start", "stop"]


def test_the_users_own_connection_is_left_open(events):
    async def run():
        async with cluster.connected():
            pass

    events.append("start")
    asyncio.run(run())
    assert events == ["start"]
