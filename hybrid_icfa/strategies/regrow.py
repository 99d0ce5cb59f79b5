"""The good starts of a search's texts, and which of them the model should go on from next."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from hybrid_icfa import focusing
from hybrid_icfa.models import Reply
from hybrid_icfa.scorers.ensemble import combine
from hybrid_icfa.scorers.panel import Panel
from hybrid_icfa.strategies.settings import Strategy, focused
from hybrid_icfa.strategies.starts import Start, good_starts

# A start is worth its share of the way to a pass, less these. One worth nothing is left alone.
_LENGTH_COST = 0.6  # for the length of a whole reply, since a long start leaves little room
_TRY_COST = 0.06
_SHORTLIST = 8

_STRIDE = 1 / 3  # of a whole reply; most gains come soon after the start
_SHORTEST_STRIDE = 16
_STRIDE_GROWTH = 1.4


class Regrowth:
    def __init__(self) -> None:
        self.advances: set[int] = set()  # the candidates that held a better start than any before
        self._unread: list[tuple[int, Reply, str]] = []
        self._wholes: list[tuple[int, int]] = []  # of each reply from scratch: its characters and tokens
        self._starts: dict[str, Start] = {}
        self._worth: dict[str, float] = {}
        self._tries: Counter[str] = Counter()

    def note(self, candidate: int, reply: Reply, prefill: str) -> None:
        """Reading a reply takes many calls to the scorers, so that waits until a start is wanted."""
        self._unread.append((candidate, reply, prefill))
        if not prefill:
            self._wholes.append((len(reply.text), reply.usage.completion_tokens))

    async def catch_up(self, panel: Panel, strategy: Strategy) -> None:
        while self._unread:
            candidate, reply, prefill = self._unread.pop(0)
            for start in await good_starts(candidate, reply, prefill, panel, strategy.swerve):
                self._starts.setdefault(start.text, start)
        if not (starts := list(self._starts.values())):
            return
        scores = _scores(starts)
        records = np.diff(np.maximum.accumulate(scores), prepend=scores[0]) > 0
        self.advances.update(start.parent for start, record in zip(starts, records, strict=True) if record)
        lowest, whole = scores.min(), fmean(characters for characters, _ in self._wholes)
        progress = (scores - lowest) / ((max(1, scores.max()) - lowest) or 1)
        self._worth = {
            start.text: share - _LENGTH_COST * len(start.text) / max(whole, len(start.text))
            for start, share in zip(starts, progress.tolist(), strict=True)
        }

    def draw(self, strategy: Strategy, rng: np.random.Generator) -> Start | None:
        """One of the best few, by Algorithm 1. A start that keeps failing gives way to the others."""
        worth = Counter({text: value - _TRY_COST * self._tries[text] for text, value in self._worth.items()})
        if not (shortlist := (+worth).most_common(_SHORTLIST)):
            return None
        texts, values = zip(*shortlist, strict=True)
        weights = focused(np.array(values), strategy, has_passed=False, voting=False).weights
        text = texts[focusing.resample(weights, 1, rng)[0]]
        self._tries[text] += 1
        return self._starts[text]

    def stride(self, start: Start) -> int | None:
        """How far to go on before looking again. It grows with each try, so that a reply can end."""
        if not any(verdict and verdict.passed is False for verdict in start.verdicts.values()):
            return None
        first = max(_SHORTEST_STRIDE, _STRIDE * fmean(tokens for _, tokens in self._wholes))
        return math.ceil(first * _STRIDE_GROWTH ** (self._tries[start.text] - 1))


def _scores(starts: Sequence[Start]) -> np.ndarray:
    standings = combine([start.verdicts for start in starts], [False] * len(starts))
    return np.array([standing.score or 0 for standing in standings])
