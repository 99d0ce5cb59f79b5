import socket

import pytest
import ray
from harness import Seeded, pet_problems

from hybrid_icfa import InputError
from hybrid_icfa.evaluation import evaluate


@pytest.mark.parametrize("scheme", ["", "ray://"])
def test_an_address_where_nothing_listens_is_named_at_once(scheme, tmp_path, monkeypatch):
    monkeypatch.setattr(ray, "init", lambda **_: pytest.fail("Ray was left to retry"))
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"{scheme}127.0.0.1:{idle.getsockname()[1]}")
        with pytest.raises(InputError, match="cannot join the Ray cluster at RAY_ADDRESS: ConnectionRefused"):
            evaluate(pet_problems(), ["direct"], model=Seeded(), out=tmp_path, task="pets", ray=True)
