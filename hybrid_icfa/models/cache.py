"""Keeps replies in SQLite, so that a request is paid for once however often its run is interrupted."""

import hashlib
import itertools
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hybrid_icfa.errors import IcfaError
from hybrid_icfa.models.protocol import Model, Reply, Request

FORMAT_VERSION = 1

_REPLY = TypeAdapter(Reply)
# Each statement is its own transaction. In WAL mode it outlives a kill without waiting for the disk.
_SCHEMA = f"""
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (request BLOB, sample INTEGER, reply TEXT, PRIMARY KEY (request, sample));
PRAGMA user_version = {FORMAT_VERSION};
"""


class StorageError(IcfaError):
    """What was paid for cannot be kept, so the work must stop."""


class Cache:
    """For one thread at a time. It holds a hash of each request, and never a server's address or key."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._naming_failures():
            self._database = sqlite3.connect(path, isolation_level=None)
        try:
            [(version,)] = self._execute("PRAGMA user_version")
            if version > FORMAT_VERSION:
                raise StorageError(f"{path} has format {version}, which needs a newer hybrid-icfa")
            with self._naming_failures():
                self._database.executescript(_SCHEMA)
        except StorageError:
            self.close()
            raise

    def get(self, request: bytes, sample: int) -> Reply | None:
        rows = self._execute("SELECT reply FROM replies WHERE request = ? AND sample = ?", request, sample)
        with self._naming_failures():
            return _REPLY.validate_json(rows[0][0]) if rows else None

    def put(self, request: bytes, sample: int, reply: Reply) -> None:
        text = _REPLY.dump_json(reply, exclude_defaults=True).decode()
        self._execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", request, sample, text)

    def close(self) -> None:
        self._database.close()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._naming_failures():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StorageError(f"cannot use {self._path}: {error}") from error
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise StorageError(f"{self._path} is damaged; delete it, which loses no result") from error


class CachedModel:
    """Answers from `cache` what was asked before under the same `scope`, at its original usage.

    The second of two equal requests is a second sample, and gets its own reply. So a new object with
    the same scope replays what an earlier one heard, and then goes on.
    """

    def __init__(self, model: Model, cache: Cache, scope: Sequence[str]) -> None:
        self.name, self.max_retries = model.name, model.max_retries
        self._model, self._cache, self._scope = model, cache, scope
        self._taken: set[tuple[bytes, int]] = set()

    @property
    def can_prefill(self) -> bool:
        return getattr(self._model, "can_prefill", False)

    async def complete(self, request: Request) -> Reply:
        key = self._key(request)
        slot = next((key, sample) for sample in itertools.count() if (key, sample) not in self._taken)
        self._taken.add(slot)
        if reply := self._cache.get(*slot):
            return reply
        try:
            reply = await self._model.complete(request)
        except BaseException:
            self._taken.remove(slot)  # the retry is still this sample
            raise
        self._cache.put(*slot, reply)
        return reply

    def _key(self, request: Request) -> bytes:
        """Defaults are left out, so that a field added to `Request` does not void the stored replies."""
        given = {f.name: value for f in fields(request) if (value := getattr(request, f.name)) != f.default}
        text = json.dumps([*self._scope, self.name, given], sort_keys=True, default=dict)
        return hashlib.sha256(text.encode()).digest()
