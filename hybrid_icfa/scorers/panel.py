"""Names the user's scorers, calls them, and turns whatever they return into a `Score`."""

import asyncio
import inspect
import math
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import SupportsFloat

import numpy as np

from hybrid_icfa.concurrency import in_thread, on_calling_thread
from hybrid_icfa.errors import InputError, describe, is_listing
from hybrid_icfa.scorers.checks import Check, keywords, max_words
from hybrid_icfa.scorers.ensemble import EXTREME
from hybrid_icfa.scorers.judge import Judge, self_score
from hybrid_icfa.values import Score

Returned = Score | float | bool | None
Function = Callable[[str], Returned | Awaitable[Returned]]
Scorer = Function | Judge

# A sound scorer may raise on any number of bad candidates, but not with these errors from the start.
_MISTAKES = (TypeError, NameError, ImportError, InputError)
_PATIENCE = 8
_QUICK_SECONDS = 0.02
_MAKERS: tuple[object, ...] = (keywords, max_words, self_score)


class Panel:
    """The scorers of one search."""

    def __init__(
        self, scorers: Iterable[Scorer], warn: Callable[[str], None], *, interruptible: bool
    ) -> None:
        if not is_listing(scorers):
            raise InputError("scorers must be a list; put a single one in brackets")
        self.functions: dict[str, Function] = {}
        self.judges: dict[str, Judge] = {}
        self._interruptible = interruptible  # whether a deadline must be able to leave a sync scorer behind
        self._warn = warn
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._errors: Counter[str] = Counter()
        self._last_error: dict[str, BaseException] = {}
        self._working: set[str] = set()
        self._quick: set[str] = set()
        for scorer in scorers:
            self.add(scorer)

    def add(self, scorer: Scorer) -> None:
        name = _unused(_name(scorer), self.names)
        if any(scorer is maker for maker in _MAKERS):
            raise InputError(f"{name} makes a scorer; call it, as in scorers.{name}(...)")
        if isinstance(scorer, Judge):
            self.judges[name] = scorer
        elif callable(scorer):
            self.functions[name] = scorer
        else:
            raise InputError(f"a scorer must be a function of the text, not {scorer!r}")

    @property
    def names(self) -> list[str]:
        return [*self.functions, *self.judges]

    @property
    def requirements(self) -> list[str]:
        return [function.requirement for function in self.functions.values() if isinstance(function, Check)]

    @property
    def criteria(self) -> list[str]:
        return list(
            dict.fromkeys(criterion for judge in self.judges.values() for criterion in judge.criteria)
        )

    async def score(self, name: str, text: str) -> Score | None:
        try:
            verdict = as_score(await self._call(name, text))
        except (Exception, SystemExit) as error:  # a scorer that runs a candidate's code may exit
            self._errors[name] += 1
            self._last_error[name] = error
            self._warn(f"The scorer {name} left a candidate unscored: {describe(error)}")
            return None
        self._working.add(name)
        return verdict

    async def probe(self, start: str) -> dict[str, Score | None]:
        """The quick scorers' verdicts on the start of a text. One that needs a whole text may well raise."""
        verdicts: dict[str, Score | None] = {name: None for name in self.functions if name in self._quick}
        for name in verdicts:
            with suppress(Exception, SystemExit):
                verdicts[name] = as_score(await self._call(name, start))
        return verdicts

    def require_working(self, *, finished: bool) -> None:
        for name, count in self._errors.items():
            error = self._last_error[name]
            if name not in self._working and (
                finished or (count >= _PATIENCE and isinstance(error, _MISTAKES))
            ):
                raise InputError(f"the scorer {name} failed on every candidate: {describe(error)}") from error

    async def _call(self, name: str, text: str) -> object:
        function = self.functions[name]

        def call() -> object:
            started = time.monotonic()
            returned = function(text)
            # One that waits, as for a server or a command, is never counted as quick.
            if time.monotonic() - started < _QUICK_SECONDS and not inspect.isawaitable(returned):
                self._quick.add(name)
            return returned

        if isinstance(function, Check) or inspect.iscoroutinefunction(function):
            returned = call()
        else:
            async with self._turns[name]:  # so that it need not be thread-safe
                returned = await (in_thread if self._interruptible else on_calling_thread)(call)
        return await returned if inspect.isawaitable(returned) else returned


def as_score(returned: object) -> Score | None:
    if returned is None:
        return None
    if isinstance(returned, bool | np.bool_):
        return Score(float(returned), passed=bool(returned))
    score = returned if isinstance(returned, Score) else Score(returned)  # type: ignore[arg-type]
    if isinstance(score.value, str) or not isinstance(score.value, SupportsFloat):
        raise InputError(f"a score must be a number, a bool, a Score or None, not {score.value!r:.80}")
    passed = None if score.passed is None else bool(score.passed)
    if math.isnan(score.value) and passed is None:
        return None
    value = float(np.nan_to_num(float(score.value), nan=float(bool(passed))).clip(-EXTREME, EXTREME))
    return Score(value, passed, None if score.feedback is None else str(score.feedback))


def _name(scorer: object) -> str:
    if isinstance(scorer, Check | Judge):
        return scorer.name
    function = scorer.func if isinstance(scorer, partial) else scorer
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def _unused(name: str, taken: list[str]) -> str:
    choices = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
    return next(choice for choice in choices if choice not in taken)
