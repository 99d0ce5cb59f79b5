from pathlib import Path

from hybrid_icfa.models.home import cache_folder


def test_a_tilde_in_the_cache_folder_is_the_home_folder(monkeypatch):
    monkeypatch.setenv("HYBRID_ICFA_CACHE", "~/models")
    assert cache_folder() == Path.home() / "models"
