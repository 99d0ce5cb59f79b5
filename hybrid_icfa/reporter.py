"""Collects the warnings of one call, and tells a listener of each step."""

from collections.abc import Callable
from typing import Literal

Step = Literal["generate", "criteria", "evaluate", "refine", "single"]

_MOST_WARNINGS = 20


class Reporter:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.listener: Callable[[Step], object] = lambda step: None
        self._step: Step = "generate"

    def warn(self, warning: str) -> None:
        if warning not in self.warnings and len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(warning)

    def report(self, step: Step | None = None) -> None:
        """That a step begins, or that the one under way has got further."""
        self._step = step or self._step
        self.listener(self._step)
