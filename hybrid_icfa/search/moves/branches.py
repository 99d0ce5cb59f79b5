"""Finds the ways round a fault: starts that keep the text before it, and end on something else."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hybrid_icfa.models.protocol import Token
from hybrid_icfa.search.parts.faults import failed_before, is_surplus, missing_words
from hybrid_icfa.search.parts.passages import ends_a_sentence
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Candidate, Fault

Placed = Sequence[tuple[int, Token]]

_WORD = re.compile(r"\w+(?:['’]\w+)*")

_KEPT_WORTH = 0.08  # of each character, against the log of a branch's chance
_END_WORTH = 3  # a full stop leaves the faulty word behind, where another word often only puts it off
_TOKENS_BACK = 16
_MOST_PROBED, _MOST_BRANCHES = 16, 3
_BLIND_CHANCE = 0.1  # that the model, left to itself, takes another way this time
_BLIND_WORDS_BACK = (1, 2, 4)


class Branch(NamedTuple):
    """`is_blind` says that it only ends before the faulty word, since no other was known."""

    text: str
    chance: float
    parent: int
    is_blind: bool = False

    @property
    def worth(self) -> float:
        return math.log(self.chance) + _KEPT_WORTH * len(self.text) + _END_WORTH * ends_a_sentence(self.text)


async def branches_of(
    state: Snapshot, candidate: Candidate, at: int, fault: Fault, tokens: Placed, least_chance: float
) -> list[Branch]:
    text, at_fault = candidate.text, failed_before(at + 1, candidate.verdicts)
    is_full = await is_surplus(state, text, at, at_fault)
    if is_full and missing_words(candidate.verdicts):
        return []  # the words would find no room
    found = []
    if fault.expected.strip():
        kept = text[:at].rstrip() if fault.expected[0].isspace() else text[:at]
        found.append(Branch((kept + fault.expected).strip(), 1, candidate.id))
    rivals = [each for each in _other_words(candidate, at, tokens) if each.chance > least_chance]
    if is_full:  # any other word would soon meet the same limit
        rivals = [each for each in rivals if ends_a_sentence(each.text)]
    if at_fault and at_fault <= state.panel.probes.keys():  # or nothing could tell if case was the trouble
        rivals += _recased(candidate, at)
    for branch in sorted(rivals, key=lambda each: -each.worth)[:_MOST_PROBED]:
        if len(found) < _MOST_BRANCHES and await _is_way_round(state, branch.text, at_fault):
            found.append(branch)
    return found + (_before_the_word(candidate, at) if at < len(text) and not tokens else [])


def _other_words(candidate: Candidate, at: int, tokens: Placed) -> Iterator[Branch]:
    """What the model nearly wrote at the fault, or just before it. None changes a word in the middle."""
    for place, token in [each for each in tokens if each[0] <= at][-_TOKENS_BACK:]:
        kept, written = candidate.text[:place], candidate.text[place:].lstrip().casefold()
        for other, chance in token.alternatives:
            word = other.strip().casefold()
            is_inside = kept[-1:].isalnum() and (token.text[:1].isalnum() or other[:1].isalnum())
            if word and not (written.startswith(word) or is_inside or "\ufffd" in word):
                yield Branch((kept + other).strip(), chance, candidate.id)


def _recased(candidate: Candidate, at: int) -> list[Branch]:
    """A fault at a text's first capital, or its first small letter, may be about case."""
    text = candidate.text
    word = next((each for each in _WORD.finditer(text) if each.start() <= at < each.end()), None)
    recase = str.lower if text[at : at + 1].isupper() else str.upper
    if not word or recase(text[:at]) != text[:at] or recase(word[0]) == word[0]:
        return []
    return [Branch(recase(text[: word.end()]), 1, candidate.id)]


def _before_the_word(candidate: Candidate, at: int) -> list[Branch]:
    ends = [word.end() for word in _WORD.finditer(candidate.text) if word.end() <= at]
    starts = [candidate.text[: ends[-back]] for back in _BLIND_WORDS_BACK if back <= len(ends)]
    return [Branch(start, _BLIND_CHANCE, candidate.id, is_blind=True) for start in starts]


async def _is_way_round(state: Snapshot, start: str, at_fault: set[str]) -> bool:
    """Where two checks fault one place, it is enough to satisfy one."""
    failed = failed_before(len(start), await state.panel.probe(start))
    return (not failed or failed < at_fault) and not state.readability.flaw(start, is_whole=False)
