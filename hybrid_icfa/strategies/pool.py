"""The candidates of one search, with their verdicts."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import Container, Hashable
from functools import partial
from typing import Any

from hybrid_icfa.concurrency import in_thread
from hybrid_icfa.errors import InputError, describe
from hybrid_icfa.scorers.ensemble import combine
from hybrid_icfa.values import AnswerReader, Candidate, Score


class Pool:
    def __init__(self, read_answer: AnswerReader | None) -> None:
        if read_answer is not None and not callable(read_answer):
            raise InputError(f"answer must be a function, such as answers.number, not {read_answer!r}")
        if inspect.iscoroutinefunction(read_answer):
            raise InputError("answer must be a plain function, and not an async one")
        self.read_answer = read_answer
        self.answer_error: str | None = None
        # By text, so that duplicates are scored once. `None` is a scorer that was asked in vain.
        self.verdicts: defaultdict[str, dict[str, Score | None]] = defaultdict(dict)
        # Time can run out on a scorer that would have failed the text, so these do not pass.
        self.being_scored: set[str] = set()
        self.weights: dict[str, float] = {}  # of the scorers that are calibrated, or have lost their say
        self._candidates: list[Candidate] = []
        self._answers: dict[str, Hashable] = {}
        self._reader_is_slow = getattr(read_answer, "is_slow", False)
        self._readers_turn = asyncio.Lock()

    def __len__(self) -> int:
        return len(self._candidates)

    @property
    def texts(self) -> list[str]:
        return [candidate.text for candidate in self._candidates]

    def has_say(self, name: str) -> bool:
        return self.weights.get(name) != 0

    def add(self, text: str, *, cut_off: bool = False, **fields: Any) -> None:
        if not (cut_off or self._reader_is_slow or text in self._answers):
            self._answers[text] = self._answer(text)
        self._candidates.append(Candidate(id=len(self), text=text, cut_off=cut_off, **fields))

    async def read_slowly(self, text: str) -> None:
        """On a thread, so that a slow reader holds up neither a deadline nor other searches."""
        async with self._readers_turn:
            if self._reader_is_slow and text not in self._answers:
                self._answers[text] = await in_thread(partial(self._answer, text))

    def scored(self, by: Container[str] | None = None) -> list[Candidate]:
        """The candidates with the ensemble's scores, from all scorers or only those named."""
        everything = [candidate.verdicts | self.verdicts[candidate.text] for candidate in self._candidates]
        verdicts = [{name: row[name] for name in row if by is None or name in by} for row in everything]
        unfinished = [c.cut_off or c.text in self.being_scored for c in self._candidates]
        standings = combine(verdicts, unfinished, self.weights)
        answers = [None if c.cut_off else self._answers.get(c.text) for c in self._candidates]
        return [
            c.model_copy(update={"verdicts": row, "answer": answer, **standing._asdict()})
            for c, row, answer, standing in zip(self._candidates, verdicts, answers, standings, strict=True)
        ]

    def verdicts_of(self, name: str) -> list[Score | None]:
        """One for each distinct text that this scorer was asked about."""
        return [row[name] for row in self.verdicts.values() if name in row]

    def qualities(self) -> dict[str, dict[str, float]]:
        """For each scorer that is no check, its value for each distinct text that it scored."""
        columns: defaultdict[str, dict[str, float]] = defaultdict(dict)
        checks = set()
        for candidate in self._candidates:
            for name, verdict in (candidate.verdicts | self.verdicts[candidate.text]).items():
                if verdict and verdict.passed is None:
                    columns[name][candidate.text] = verdict.value
                elif verdict:
                    checks.add(name)
        return {name: column for name, column in columns.items() if name not in checks}

    def _answer(self, text: str) -> Hashable | None:
        try:
            answer = self.read_answer(text) if self.read_answer else None
            hash(answer)
        except Exception as error:  # a reader such as `int` raises on a text that holds no answer
            self.answer_error = describe(error)
            return None
        return answer
