"""Running text as parts that can be replaced: its sentences, or its lines where they end first."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from hybrid_icfa.scorers.checks.lengths import sentence_starts
from hybrid_icfa.scorers.panel import Panel
from hybrid_icfa.search.parts.faults import placed_faults
from hybrid_icfa.values import Candidate, Fault

# A list's bullet or number stays where it is when its item is replaced.
_LINE = re.compile(r"^[ \t]*(?:(?:[*+•-]|\d+[.)]|#+)[ \t]+)?(?=\S)", re.MULTILINE)
_LAST_MARK = re.compile(r"""[.!?\u3002\uff01\uff1f]["'”’)\]*_]*\Z""")
_BULLET = re.compile(r"(?:\n[ \t]*(?:[*+•-]|\d+[.)]|#+))?\s*\Z")


@dataclass(frozen=True)
class Passage:
    """`faults` holds those that lie inside the text, by the index of their part."""

    text: str
    spans: tuple[tuple[int, int], ...]
    faults: Mapping[int, list[Fault]]

    @classmethod
    def of(cls, candidate: Candidate, panel: Panel) -> Self | None:
        """`None` unless it failed only by checks whose faults may concern one part alone."""
        failed = [name for name, verdict in candidate.verdicts.items() if verdict and verdict.passed is False]
        if not (failed and all(map(panel.is_local, failed))) or panel.json_checks:
            return None
        text, spans = candidate.text, part_spans(candidate.text)
        starts = [start for start, _ in spans]
        faults: dict[int, list[Fault]] = {}
        for at, fault in placed_faults(candidate.verdicts):
            if at < len(text) and starts:
                faults.setdefault(max(0, bisect_right(starts, at) - 1), []).append(fault)
        return cls(text, tuple(spans), faults)

    @property
    def parts(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def text_with(self, changes: Mapping[int, str]) -> str:
        text = self.text
        for index in sorted(changes, reverse=True):
            start, end = self.spans[index]
            text = text[:start] + changes[index] + text[end:]
        return text


def ends_a_sentence(text: str) -> bool:
    return bool(_LAST_MARK.search(text))


def part_spans(text: str) -> list[tuple[int, int]]:
    lines = list(_LINE.finditer(text))
    sentences = set(sentence_starts(text)) - {line.start() for line in lines}
    edges = [*sorted({line.end() for line in lines} | sentences), len(text)]
    spans = [
        (start, start + len(_BULLET.sub("", text[start:end], count=1))) for start, end in pairwise(edges)
    ]
    return [(start, end) for start, end in spans if end > start]
