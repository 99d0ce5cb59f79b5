"""Fetches and converts an embedded model once, into a cache."""

import os
import sys
from functools import partial
from pathlib import Path

import filelock
from huggingface_hub import hf_hub_download
from rich.console import Console
from rich.progress import track

from hybrid_icfa.errors import ModelError, describe
from hybrid_icfa.models.convert import FILES, convert
from hybrid_icfa.models.home import cache_folder


def cached_gguf(repository: str) -> Path:
    """The converted model. A file under its final name is always whole."""
    # The version goes up when `convert` changes what it writes.
    target = cache_folder() / f"{repository.rpartition('/')[2]}.Q4_0.v1.gguf"
    try:
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(target.with_suffix(".lock")):
                if not target.exists():  # another first run may have made it while we waited
                    _build(repository, target)
    except OSError as error:
        raise ModelError(f"cannot write {target}; HYBRID_ICFA_CACHE moves it ({describe(error)})") from error
    return target


def _build(repository: str, target: Path) -> None:
    print(f"Fetching {repository}; this happens once.", file=sys.stderr)
    checkpoint = _download(repository)
    unfinished = target.with_suffix(".partial")
    try:
        convert(
            checkpoint, unfinished, partial(track, description="Converting", console=Console(stderr=True))
        )
        with unfinished.open("rb+") as file:
            os.fsync(file.fileno())
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def _download(repository: str) -> Path:
    try:
        paths = [hf_hub_download(repository, name) for name in FILES]
    except Exception as error:  # the hub's errors come from several libraries and share no base
        raise ModelError(f"cannot download {repository} from Hugging Face ({describe(error)})") from error
    return Path(paths[0]).parent
