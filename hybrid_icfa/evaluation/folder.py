"""A run's folder: its setup, its lock, and the rules for resuming it."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from hybrid_icfa.errors import InputError
from hybrid_icfa.evaluation.journal import Attempts
from hybrid_icfa.evaluation.records import FORMAT_VERSION, Setup
from hybrid_icfa.models.cache import StorageError
from hybrid_icfa.search import Strategy

SETUP, ATTEMPTS, CACHE = "run.json", "attempts.jsonl", "cache.sqlite"
_LOCK, _DRAFT = ".lock", ".run.json.draft"
_MOST_DIFFERENCES = 6


class _Versioned(BaseModel):
    format_version: int


def folder_at(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser()


def read_run(folder: str | os.PathLike[str]) -> tuple[Setup, Attempts]:
    """A run's setup, and its attempts so far. They stream from the disk, as often as you iterate."""
    folder = folder_at(folder)
    with naming_failures(folder):
        setup = _read_setup(folder)
        return setup, Attempts(folder / ATTEMPTS, list(setup.strategies))


@contextmanager
def claimed(folder: Path, setup: Setup) -> Iterator[Attempts]:
    """Begin or resume the run of `setup`, and keep other runs out meanwhile. Gives what is stored."""
    from filelock import FileLock, Timeout

    with naming_failures(folder):
        _require_ours(folder)
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another run is using {folder}") from None
    try:
        with naming_failures(folder):
            stored = _resumed(folder, setup)
        yield stored
    finally:
        lock.release()


@contextmanager
def naming_failures(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot use {error.filename or folder}: {error.strerror or error}") from error


def _require_ours(folder: Path) -> None:
    if (folder / SETUP).exists():
        _read_setup(folder)
    elif folder.exists() and (
        strays := sorted(path.name for path in folder.iterdir() if path.name[0] != ".")
    ):
        raise InputError(f"{folder} holds {strays[0]} and is not a run folder; choose a new or empty one")


def _read_setup(folder: Path) -> Setup:
    if not (folder / SETUP).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {SETUP}")
    text = (folder / SETUP).read_bytes().removeprefix(BOM_UTF8)
    try:
        if (version := _Versioned.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise InputError(f"{folder} has format {version}, which needs a newer hybrid-icfa")
        return Setup.model_validate_json(text)
    except ValidationError:
        raise InputError(f"{folder / SETUP} is damaged, or was not written by hybrid-icfa") from None


def _resumed(folder: Path, setup: Setup) -> Attempts:
    if (folder / SETUP).exists():
        before, stored = read_run(folder)
        differences = _differences(before, setup)
        if differences and stored.finished:
            raise InputError(
                f"{folder} holds another run: {'; '.join(differences[:_MOST_DIFFERENCES])}. "
                "Resume it with the same settings, or choose a new folder"
            )
        if not differences:
            if before.model_dump_json() != setup.model_dump_json():
                _write_setup(folder, setup)
            return stored
        (folder / ATTEMPTS).unlink(missing_ok=True)  # only failures, such as those of a mistyped model
    _write_setup(folder, setup)
    return read_run(folder)[1]


def _write_setup(folder: Path, setup: Setup) -> None:
    with (folder / _DRAFT).open("w", encoding="utf-8") as draft:
        print(setup.model_dump_json(indent=2), file=draft, flush=True)
        os.fsync(draft.fileno())
    (folder / _DRAFT).replace(folder / SETUP)


# In the first release, and now. A run that took the default may go on with today's.
_DEFAULT_MOVES = (["fresh", "hint", "refine", "regrow"], list(Strategy().moves))


def _differences(before: Setup, now: Setup) -> list[str]:
    was, given = (setup.model_dump(mode="json", exclude={"baseline"}) for setup in (before, now))
    given["templates"] = {name: now.templates.get(name) for name in before.templates}  # a new one is unused
    for name, settings in given["strategies"].items():
        if (was["strategies"].get(name, {}).get("moves"), settings.get("moves")) == _DEFAULT_MOVES:
            settings["moves"] = was["strategies"][name]["moves"]
    if before.problems_hash != now.problems_hash and before.problems == now.problems:
        return ["the problems, their scorers or their grader have changed", *_changes(was, given, "")]
    return list(_changes(was, given, ""))


def _changes(was: dict[str, Any], given: dict[str, Any], prefix: str) -> Iterator[str]:
    for key in {**was, **given}:
        old, new = was.get(key), given.get(key)
        if old == new or (key, prefix) == ("problems_hash", ""):
            continue
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _changes(old, new, f"{prefix}{key}.")
        elif isinstance(old, dict) or isinstance(new, dict):
            yield f"{prefix}{key} was {'left out' if old is None else 'given, and is now left out'}"
        else:
            yield f"{prefix}{key} was {old!r}, not {new!r}"
