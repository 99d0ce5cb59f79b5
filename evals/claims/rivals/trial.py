"""One method's try at one question: what it has spent, and its best answer so far."""

import math
from collections.abc import Sequence
from functools import cache
from typing import cast

from hybrid_icfa.evaluation.problems import Question
from hybrid_icfa.scorers.checks import Check
from hybrid_icfa.scorers.ensemble import combine
from hybrid_icfa.values import Candidate, Result, Usage


class Ended(BaseException):
    """Leaves a peer's loop. No `Exception`, which the peer would take for one failed attempt."""


class Trial:
    """The proxy keeps `usage`, `cut_off` (by the text of a reply), `latest_cut_off` and `outage`."""

    def __init__(self, question: Question, cost_cap: float = math.inf) -> None:
        self.prompt, self.cost_cap = question.prompt, cost_cap
        self.usage = Usage()
        self.cut_off: dict[str, bool] = {}
        self.latest_cut_off = False
        self.outage: Exception | None = None
        checks = cast(Sequence[Check], question.scorers)
        self._verdicts = cache(lambda text: {check.name: check(text) for check in checks})
        self._best = Candidate(id=0, text="", round=0, move="given", passed=False, weight=1)

    @property
    def is_over(self) -> bool:
        return bool(self._best.passed or self.usage.cost >= self.cost_cap or self.outage)

    def closeness(self, text: str, *, cut_off: bool = False) -> float:
        """As our own search scores it: 1 exactly if the text is whole and passes every check."""
        (standing,) = combine([self._verdicts(text)], [cut_off])
        return min(standing.score or 0.0, 1.0)

    def feedback(self, text: str) -> str:
        return " ".join(score.feedback for score in self._verdicts(text).values() if score.feedback)

    def offer(self, text: str, *, cut_off: bool) -> float:
        """Keep the answer if it is the closest yet, and return its closeness."""
        score = self.closeness(text, cut_off=cut_off)
        if self._best.score is None or score > self._best.score:
            found = {"text": text, "cut_off": cut_off, "score": score, "passed": score == 1}
            self._best = self._best.model_copy(update=found | {"verdicts": self._verdicts(text)})
        return score

    def result(self) -> Result:
        if self.outage:
            raise self.outage
        spent = self.usage.cost >= self.cost_cap
        return Result(
            text=self._best.text,
            passed=self._best.passed,
            stop_reason="passed" if self._best.passed else "tokens" if spent else "done",
            usage=self.usage,
            warnings=[],
            criteria=[],
            rounds=[],
            candidates=[self._best],
        )
