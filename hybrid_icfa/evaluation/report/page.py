"""report.html: one file that needs no network.

The summary is plain HTML. Prompts and attempts are gzipped chunks, which the page unpacks only when a reader
asks for them. Base64 also means that no text from a model is ever parsed as HTML.
"""

import base64
import gzip
import hashlib
import json
import os
from importlib import resources
from typing import IO, Any, TextIO

import jinja2

from hybrid_icfa.evaluation.records import Attempt, Setup
from hybrid_icfa.evaluation.report import wording
from hybrid_icfa.evaluation.report.chart import Chart
from hybrid_icfa.evaluation.report.summary import Summary
from hybrid_icfa.search.settings import NAMES, uses

_CHUNK_BYTES = 256_000
_SCRIPTS = ("shared.js", "curve.js", "problem.js", "list.js")

# An outcome, the cost, whether there were warnings, and the place on the shelf of attempts.
_Cell = tuple[str, float, bool, int]


class _Shelf:
    """A list of JSON values, spooled to a file in chunks. Each chunk says where in the list it starts."""

    def __init__(self, name: str, spool: IO[str]) -> None:
        self._name = name
        self._spool = spool
        self._start = 0
        self._waiting: list[str] = []
        self._size = 0

    def add(self, value_json: str) -> int:
        if self._size >= _CHUNK_BYTES:
            self.flush()
        self._waiting.append(value_json)
        self._size += len(value_json)
        return self._start + len(self._waiting) - 1

    def flush(self) -> None:
        packed = gzip.compress(f"[{','.join(self._waiting)}]".encode(), compresslevel=4, mtime=0)
        attributes = f'data-shelf="{self._name}" data-start="{self._start}"'
        # Chromium reads text in a template much faster than in a script.
        self._spool.write(f"<template {attributes}>{base64.b64encode(packed).decode()}</template>\n")
        self._start += len(self._waiting)
        self._waiting, self._size = [], 0


class Page:
    """`listing` and `details` are scratch files. The details go last, so the list works sooner."""

    def __init__(self, setup: Setup, listing: IO[str], details: IO[str]) -> None:
        self._listing, self._details = listing, details
        self._strategies = list(setup.strategies)
        self._questions, self._attempts = _Shelf("questions", listing), _Shelf("attempts", details)
        self._cells: dict[str, list[_Cell | None]] = {}
        self._opening = ""

    def add(self, attempt: Attempt) -> None:
        if attempt.problem not in self._cells:
            openings = [self._opening, attempt.prompt] if self._cells else [attempt.prompt]
            self._opening = os.path.commonprefix(openings)  # noqa: RUF071 (these are texts, not paths)
            self._questions.add(attempt.model_dump_json(include={"prompt", "reference"}))
            self._cells[attempt.problem] = [None] * len(self._strategies)
        place = self._attempts.add(attempt.model_dump_json(exclude={"prompt", "reference"}))
        outcome = "failed" if attempt.error is not None else "right" if attempt.correct else "wrong"
        warned = bool(attempt.result and attempt.result.warnings)
        cell = outcome, attempt.usage.cost, warned, place
        self._cells[attempt.problem][self._strategies.index(attempt.strategy)] = cell

    def write(self, summary: Summary, file: TextIO) -> None:
        run = {
            "strategies": self._strategies,
            "baseline": self._strategies.index(summary.baseline),
            "curves": [figures.curve for figures in summary.strategies.values()],
            "opening": self._opening,
            "problems": list(self._cells.items()),
        }
        index = _Shelf("run", self._listing)
        index.add(json.dumps(run))
        for shelf in (self._questions, self._attempts, index):
            shelf.flush()
        self._listing.seek(0)
        self._details.seek(0)

        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters |= {"digest": _digest, "setting": _setting, "in_use": _in_use}
        parts = environment.from_string(_asset("page.html.j2")).generate(
            summary=summary,
            words=wording,
            chart=Chart.of(summary),
            style=_asset("page.css"),
            script="\n".join(map(_asset, _SCRIPTS)),
            listing=self._listing,
            details=self._details,
        )
        file.writelines(parts)


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    """How a content security policy names the one script or style that it allows."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


def _in_use(settings: dict[str, Any]) -> dict[str, Any]:
    name = settings.get("name")  # a user's own function has none
    return {key: value for key, value in settings.items() if name not in NAMES or uses(name, key)}


def _setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
