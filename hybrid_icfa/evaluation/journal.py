"""The attempts of a run: a line of JSON each, appended as they end. A later line replaces an earlier."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from hybrid_icfa.errors import InputError
from hybrid_icfa.evaluation.records import Attempt
from hybrid_icfa.values import Result

_WEIGHT_DIGITS = 4
# What a candidate holds beyond format 1.
_UNSTORED: Any = {
    "result": {"candidates": {"__all__": {"messages": True, "verdicts": {"__all__": {"faults"}}}}}
}


class _Heading(BaseModel):
    strategy: str
    position: int = 0
    error: str | None = None


class Attempts:
    """Iterates by problem, and within one by strategy. Only the lines' offsets are held in memory.

    A line that is torn, or does not say which attempt it is, counts as not yet run.

    Attributes:
        finished: The position and the strategy of each attempt that did not fail.
        size: The bytes up to any torn last line.
    """

    def __init__(self, path: Path, strategies: Sequence[str]) -> None:
        self.path = path
        self.finished: set[tuple[int, str]] = set()
        self.size = 0
        self._offsets: dict[tuple[int, int], int] = {}
        ranks = {name: rank for rank, name in enumerate(strategies)}
        for offset, line in _lines(path):
            if line.endswith(b"\n"):  # whoever wrote it, it is not ours to cut
                self.size = offset + len(line)
            with suppress(ValidationError, KeyError):
                heading = _Heading.model_validate_json(line)
                self._offsets[heading.position, ranks[heading.strategy]] = offset
                self.size = offset + len(line)
                if heading.error is None:
                    self.finished.add((heading.position, heading.strategy))

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Attempt]:
        if not self._offsets:
            return
        with self.path.open("rb") as file:
            for _, offset in sorted(self._offsets.items()):
                file.seek(offset)
                try:
                    yield Attempt.model_validate_json(file.readline())
                except ValidationError:
                    line = 1 + sum(start < offset for start, _ in _lines(self.path))
                    remedy = "delete that line, and the run makes its attempt again"
                    raise InputError(f"{self.path} is damaged in line {line}; {remedy}") from None


class Journal:
    """Appends to `stored`, over any torn last line."""

    def __init__(self, stored: Attempts) -> None:
        self._file = stored.path.open("a+b", buffering=0)
        self._size = self._file.truncate(stored.size)
        self._file.seek(max(self._size - 1, 0))
        if self._file.read(1) not in (b"", b"\n"):  # a sound last line, saved without its line break
            self._size += self._file.write(b"\n")

    def append(self, attempt: Attempt) -> None:
        if attempt.result:
            attempt = attempt.model_copy(update={"result": _compact(attempt.result)})
        line = attempt.model_dump_json(exclude=_UNSTORED, exclude_defaults=True).encode() + b"\n"
        written = 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self._file.truncate(self._size)  # or a full disk would tear the next line too
            raise
        self._size += written

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each with its offset. An editor may have put a byte-order mark before the first."""
    end = 0
    with suppress(FileNotFoundError), path.open("rb") as file:
        for written in file:
            end, line = end + len(written), written.removeprefix(BOM_UTF8)
            yield end - len(line), line


def _compact(result: Result) -> Result:
    """The rounds' weights grow with the square of a search's length, and are only ever looked at."""
    rounds = [
        each.model_copy(update={"weights": [float(f"{w:.{_WEIGHT_DIGITS}g}") for w in each.weights]})
        for each in result.rounds
    ]
    return result.model_copy(update={"rounds": rounds})
