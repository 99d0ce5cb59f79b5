"""Finds the Ray cluster, or starts one that stays on this machine."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from hybrid_icfa.errors import InputError, describe

_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # which, despite its name, holds on Linux too
_NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0"}
_CONNECT_SECONDS = 10


class _Connection:
    """A process has one, so runs that overlap share it, and the last to leave ends it.

    Otherwise Ray would start a cluster for the run that was left, with none of the precautions below.
    """

    def __init__(self) -> None:
        # Ray's processes end with the thread that started them. Having only one also serves as a lock.
        self.thread = ThreadPoolExecutor(max_workers=1)
        self._runs: set[object] = set()
        self._is_ours = False

    def enter(self, run: object) -> None:
        self._runs.add(run)
        if not ray.is_initialized():
            self._is_ours = True
            _connect()

    def leave(self, run: object) -> None:
        self._runs.discard(run)
        if self._is_ours and not self._runs:
            self._is_ours = False
            ray.shutdown()


_connection = _Connection()


@asynccontextmanager
async def connected() -> AsyncIterator[None]:
    """To the cluster that this process has joined, else the one at `RAY_ADDRESS`, else a new one."""
    loop, run = asyncio.get_running_loop(), object()
    try:
        await loop.run_in_executor(_connection.thread, _connection.enter, run)
        yield
    finally:
        await asyncio.shield(loop.run_in_executor(_connection.thread, _connection.leave, run))


def _connect() -> None:
    address = os.environ.get("RAY_ADDRESS", "")
    is_local = address in ("", "local")
    try:
        if is_local:
            _start_local()
        else:
            _join(address)
    except Exception as error:
        failed = "start a local Ray cluster" if is_local else "join the Ray cluster at RAY_ADDRESS"
        raise InputError(f"cannot {failed}: {describe(error)}") from error


def _join(address: str) -> None:
    """Ray would try a mistyped address for many minutes, and could not be interrupted."""
    head = urlsplit(address if "://" in address else f"//{address}")
    if head.port:  # "auto" has none
        socket.create_connection((head.hostname, head.port), timeout=_CONNECT_SECONDS).close()
    ray.init(logging_level=logging.ERROR)


def _start_local() -> None:
    """Left to itself, Ray listens on every interface, and finds its IP by the route to a public DNS server.

    Its dashboard process also asks cloud metadata services where it is, even with the dashboard and usage
    reports off, and no setting leaves that process out. If a release of Ray moves what is patched here,
    nothing is started.
    """
    with (
        patch.dict(os.environ, _LOOPBACK_ONLY | _NO_REPORTS),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # read when Ray was imported
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),  # which copies the folder
        patch("ray._private.services.start_api_server", return_value=(None, None)),
    ):
        ray.init(
            "local",
            include_dashboard=False,
            resources={"TPU": 0},  # it would ask Google's metadata service about them
            logging_level=logging.ERROR,
        )
