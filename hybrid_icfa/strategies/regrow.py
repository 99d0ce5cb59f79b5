"""Finds where to cut a parent, so that the model can go on from its good part."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hybrid_icfa import focusing
from hybrid_icfa.scorers.ensemble import Verdicts, combine
from hybrid_icfa.scorers.panel import Panel

_WORD = re.compile(r"\w+(?:['’.-]\w+)*")
_MOST_CUTS = 64
_RHO = 0.5


class Prefix(NamedTuple):
    text: str
    score: float
    verdicts: Verdicts


async def good_prefixes(text: str, panel: Panel) -> list[Prefix]:
    """The starts of `text` that end on a word which raised the score."""
    ends = [word.end() for word in _WORD.finditer(text)]
    starts = ["", *(text[:end] for end in ends[:: 1 + len(ends) // _MOST_CUTS])]
    probed = {start: await panel.probe(start) for start in starts}
    # A scorer that needs a whole text scores no start, and must not silence the others.
    able = [name for name in panel.functions if any(verdicts.get(name) for verdicts in probed.values())]
    heard = {start: {name: verdicts.get(name) for name in able} for start, verdicts in probed.items()}
    scored = {start: verdicts for start, verdicts in heard.items() if verdicts and all(verdicts.values())}
    standings = combine(list(scored.values()), [False] * len(scored))
    record: list[Prefix] = []
    for (start, verdicts), standing in zip(scored.items(), standings, strict=True):
        if standing.score is not None and (not record or standing.score > record[-1].score):
            record.append(Prefix(start, standing.score, verdicts))
    return record[1:]


def draw_prefix(prefixes: Sequence[Prefix], rng: np.random.Generator) -> Prefix:
    """Mostly a long one, which keeps most; at times a short one, which leads out of a dead end."""
    weights = focusing.focus_weights([prefix.score for prefix in prefixes], _RHO).weights
    return prefixes[focusing.resample(weights, 1, rng)[0]]
