"""Finds the starts of a reply that are worth going on from.

A cut     ends on a word that raised the score.
A swerve  ends on a word that the feedback names and the model nearly wrote, if that raises the score.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from os.path import commonprefix
from typing import NamedTuple

from hybrid_icfa.models import Reply
from hybrid_icfa.models.protocol import Token
from hybrid_icfa.scorers.ensemble import Verdicts, combine
from hybrid_icfa.scorers.panel import Panel

_WORD = re.compile(r"\w+(?:['’.-]\w+)*")
_MOST_CUTS = 64
_MOST_SWERVES = 64
_SHORTEST_STEM = 3


class Start(NamedTuple):
    text: str
    verdicts: Verdicts
    parent: int


async def good_starts(
    candidate: int, reply: Reply, prefill: str, panel: Panel, least_chance: float | None
) -> list[Start]:
    """The first is the shortest that could be scored, from which the others show a rise."""
    ends = [word.end() for word in _WORD.finditer(reply.text) if word.end() > len(prefill)]
    texts = [prefill, *(reply.text[:end] for end in ends[:: 1 + len(ends) // _MOST_CUTS])]
    probed = {text: await panel.probe(text) for text in texts if text}
    # A scorer that needs a whole text scores no start, and must not silence the others.
    able = [name for name in panel.functions if any(verdicts.get(name) for verdicts in probed.values())]

    def scored(text: str, verdicts: Verdicts) -> list[Start]:
        heard = {name: verdicts.get(name) for name in able}
        return [Start(text, heard, candidate)] if heard and all(heard.values()) else []

    cuts = _rising([start for pair in probed.items() for start in scored(*pair)])
    swerves = []
    if cuts and least_chance is not None:
        for cut, text in islice(_near_misses(reply, prefill, cuts, least_chance), _MOST_SWERVES):
            swerves += _rising([cut, *scored(text, await panel.probe(text))])[1:]
    return cuts + swerves


def _rising(starts: Sequence[Start]) -> list[Start]:
    standings = combine([start.verdicts for start in starts], [False] * len(starts))
    kept, record = [], float("-inf")
    for start, (score, _) in zip(starts, standings, strict=True):
        if score is not None and score > record:
            kept.append(start)
            record = score
    return kept


def _near_misses(
    reply: Reply, prefill: str, cuts: Sequence[Start], least_chance: float
) -> Iterator[tuple[Start, str]]:
    """Each text that a swerve would give, with the best cut before it."""
    for place, token in _placed(reply, len(prefill)):
        if not (earlier := [cut for cut in cuts if len(cut.text) <= place]):
            continue
        feedback = " ".join(v.feedback for v in earlier[-1].verdicts.values() if v and v.feedback)
        named = dict.fromkeys(_WORD.findall(feedback))
        for text, chance in token.alternatives:
            if chance >= least_chance and text != token.text and text[:1].isspace():
                for word in filter(None, (_word_meant(text[1:], word) for word in named)):
                    yield earlier[-1], reply.text[:place] + text[0] + word


def _placed(reply: Reply, place: int) -> Iterator[tuple[int, Token]]:
    """Where each token stands in the text, as far as they agree. The text has lost its outer blanks."""
    for token in reply.tokens:
        written = token.text if place else token.text.lstrip()
        yield place, token
        if not reply.text.startswith(written, place):
            return
        place += len(written)


def _word_meant(token: str, named: str) -> str | None:
    """The named word if the token begins it, or the token if it may be a form of it ("baking" of "bake")."""
    shared = len(commonprefix([token.casefold(), named.casefold()]))  # noqa: RUF071
    if shared == len(token) and shared >= min(_SHORTEST_STEM, len(named)):
        return token + named[shared:]
    return token if shared >= max(_SHORTEST_STEM, len(named) - 1) and token.isalnum() else None
