"""After a change that is meant to alter a search, run `python tests/traces.py` and read the diff."""

import pytest
from traces import FOLDER, STRATEGIES, traces

from hybrid_icfa.search.settings import NAMES


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_seeded_search_sends_the_recorded_requests(name):
    assert traces(name).splitlines() == (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def test_every_strategy_is_recorded():
    assert set(STRATEGIES) == set(NAMES)
