from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    folder = Path(__file__).parents[4] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs a copy of the public data beside the checkout")
    return folder
