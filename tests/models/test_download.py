import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hybrid_icfa import ModelError
from hybrid_icfa.models import convert, download


@pytest.fixture
def conversions(tmp_path, monkeypatch):
    """Stands in for the hub and the converter, and records each conversion."""
    done = []

    def slow_convert(checkpoint, target, track):
        target.write_text("half")
        time.sleep(0.1)
        target.write_text("whole")
        done.append(target)

    monkeypatch.setenv("HYBRID_ICFA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "hf_hub_download", lambda repository, name: tmp_path / name)
    monkeypatch.setattr(download, "convert", slow_convert)
    return done


def test_first_runs_at_once_convert_once(conversions):
    with ThreadPoolExecutor(3) as threads:
        seen = list(threads.map(lambda _: download.cached_gguf("a/b").read_text(), range(3)))
    assert (seen, len(conversions)) == (["whole"] * 3, 1)


def test_a_run_killed_midway_leaves_no_broken_model_or_stale_lock(conversions, tmp_path):
    script = (
        "import os; from hybrid_icfa.models import download as d\n"
        "d.hf_hub_download = lambda repository, name: name\n"
        "d.convert = lambda checkpoint, target, track: (target.write_text('half'), os._exit(9))\n"
        "d.cached_gguf('a/b')"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert download.cached_gguf("a/b").read_text() == "whole"
    assert not list(tmp_path.rglob("*.partial"))


def test_the_hub_is_needed_only_once(conversions, monkeypatch):
    def offline(repository, name):
        raise OSError("no network")

    download.cached_gguf("a/b")
    monkeypatch.setattr(download, "hf_hub_download", offline)
    assert download.cached_gguf("a/b").read_text() == "whole"
    with pytest.raises(ModelError, match=r"cannot download a/c.*no network"):
        download.cached_gguf("a/c")


def test_rotary_rows_are_interleaved_within_each_head():
    rows = np.arange(8).reshape(8, 1)
    assert convert._interleave_halves(rows, heads=2).ravel().tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
