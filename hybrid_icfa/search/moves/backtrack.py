"""The text before the first fault is kept, and goes on with another word."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from hybrid_icfa.models import Reply
from hybrid_icfa.models.protocol import Token
from hybrid_icfa.search.moves.base import Continuing, Halting, Proposal, drawn_from
from hybrid_icfa.search.moves.faults import failed_before, placed_faults
from hybrid_icfa.search.moves.hint import complaints
from hybrid_icfa.search.moves.prefixes import placed_tokens
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Candidate

_WORD = re.compile(r"\w+(?:['’]\w+)*")
_UNFINISHED_WORD = re.compile(r"(?<!\S)\S*\Z")

# A branch is worth the log of its chance, and this much for each character that it keeps.
_KEPT_WORTH = 0.08
_TOKENS_BACK = 8
_MOST_PROBED, _MOST_BRANCHES = 16, 3  # of one candidate
_BLIND_CHANCE = 0.1  # that the model, left to itself, takes another way this time


class Branch(NamedTuple):
    """`is_blind` says that it ends before the faulty word, where no other was known."""

    text: str
    chance: float
    parent: int
    is_blind: bool = False

    @property
    def worth(self) -> float:
        return math.log(self.chance) + _KEPT_WORTH * len(self.text)


class Backtrack(Continuing):
    name, prior = "backtrack", 3
    is_serial = True

    def __init__(self, least_chance: float | None) -> None:
        self._least_chance = least_chance
        self._tokens: dict[int, list[tuple[int, Token]]] = {}  # of the candidates not yet read
        self._read = 0
        self._branches: list[Branch] = []
        self._known: set[str] = set()
        self._furthest = -1  # the latest that a first fault has come

    def wants_logprobs(self, state: Snapshot) -> bool:
        may_swerve = self._least_chance is not None and state.can_prefill
        return may_swerve and (self._furthest >= 0 or state.readability.applies)

    def observe(self, candidate: Candidate, reply: Reply, prefill: str) -> None:
        if self._least_chance is not None:
            self._tokens[candidate.id] = list(placed_tokens(reply, len(prefill)))

    async def catch_up(self, state: Snapshot) -> Collection[int]:
        """A candidate gained if it got further than any before without a fault."""
        gains, unread = [], range(self._read, len(state.candidates))
        self._read = unread.stop
        for candidate in map(state.candidates.__getitem__, unread if state.can_prefill else ()):
            if fault := _first_fault(state, candidate):
                at, expected = fault
                if self._furthest < at < len(candidate.text):
                    gains.append(candidate.id)
                self._furthest = max(self._furthest, at)
                await self._branch(state, candidate, at, expected)
        self._tokens.clear()
        return gains

    async def propose(self, state: Snapshot, parent: Candidate) -> Proposal | None:
        """One of the best few branches of all candidates, by Algorithm 1. Each is taken once."""
        if not (state.can_prefill and self._branches):
            return None
        branch = self._branches.pop(drawn_from(state, np.array([each.worth for each in self._branches])))
        parent = state.candidates[branch.parent]
        return Halting(
            state.messages(*(complaints(parent.verdicts) if branch.is_blind else ())),
            parent=parent,
            prefill=branch.text,
            halt=partial(_is_doomed, state, len(branch.text)) if state.panel.locates_early else None,
        )

    async def _branch(self, state: Snapshot, candidate: Candidate, at: int, expected: str) -> None:
        text, tokens = candidate.text, self._tokens.get(candidate.id, [])
        found = (
            [
                Branch(
                    (text[:at].rstrip() if expected[0].isspace() else text[:at]) + expected.rstrip(),
                    1,
                    candidate.id,
                )
            ]
            if expected
            else []
        )
        rivals = [*_recased(candidate, at), *_other_words(candidate, at, tokens)]
        rivals = [each for each in rivals if each.chance and each.chance >= (self._least_chance or 0)]
        at_fault = failed_before(at + 1, candidate.verdicts)
        for branch in sorted(rivals, key=lambda each: -each.worth)[:_MOST_PROBED]:
            if len(found) < _MOST_BRANCHES and await _is_way_round(state, branch, at, at_fault):
                found.append(branch)
        if not tokens and at < len(text):
            found += _before_the_word(candidate, at)
        self._branches += [
            branch for branch in found if branch.text.strip() and branch.text not in self._known
        ]
        self._known.update(branch.text for branch in found)


def _first_fault(state: Snapshot, candidate: Candidate) -> tuple[int, str] | None:
    """Its offset, and the text that belongs there if the check knows it."""
    text = candidate.text
    faults = [(min(at, len(text)), fault.expected) for at, fault in placed_faults(candidate.verdicts)]
    if (flaw := state.readability.flaw(text)) and flaw.at is not None:
        faults.append((flaw.at, ""))
    # A text that was cut off is bound to end too soon.
    return min(
        (f for f in faults if f[0] < len(text) or not candidate.cut_off), key=lambda f: f[0], default=None
    )


def _other_words(candidate: Candidate, at: int, tokens: Sequence[tuple[int, Token]]) -> Iterator[Branch]:
    """What the model nearly wrote at the fault, or just before it. None changes a word in the middle."""
    text = candidate.text
    for place, token in [each for each in tokens if each[0] <= at][-_TOKENS_BACK:]:
        kept, written = text[:place], text[place:].lstrip().casefold()
        if kept[-1:].isalnum() and token.text[:1].isalnum():
            continue
        for other, chance in token.alternatives:
            word = other.strip().casefold()
            is_new = word and not written.startswith(word) and "\ufffd" not in word
            if is_new and not (kept[-1:].isalnum() and other[0].isalnum()):
                yield Branch((kept + other).strip(), chance, candidate.id)


def _recased(candidate: Candidate, at: int) -> Iterator[Branch]:
    """The same word in another case, which a model seldom gives any chance."""
    if word := next((w for w in _WORD.finditer(candidate.text) if w.start() <= at < w.end()), None):
        for other in dict.fromkeys([word[0].lower(), word[0].upper()]).keys() - {word[0]}:
            yield Branch(candidate.text[: word.start()] + other, 1 if other.islower() else 0.99, candidate.id)


def _before_the_word(candidate: Candidate, at: int) -> list[Branch]:
    ends = [word.end() for word in _WORD.finditer(candidate.text) if word.end() <= at]
    backs = [back for back in (1, 2, 4) if back <= len(ends)]
    return [Branch(candidate.text[: ends[-back]], _BLIND_CHANCE, candidate.id, True) for back in backs]


async def _is_way_round(state: Snapshot, branch: Branch, at: int, at_fault: set[str]) -> bool:
    """Without a check that may see a start, only the model's word for it is to be had."""
    if state.readability.flaw(branch.text, is_whole=False):
        return False
    if branch.text.casefold() == state.candidates.written[branch.parent].text[: len(branch.text)].casefold():
        if not (at_fault and at_fault <= state.panel.probes.keys()):
            return False
    failed = failed_before(len(branch.text), await state.panel.probe(branch.text))
    return not failed or failed < at_fault


async def _is_doomed(state: Snapshot, begin: int, text: str) -> bool:
    """Whether the words that have followed a prefill hold a fault, which nothing after them could mend."""
    start = _UNFINISHED_WORD.sub("", text).rstrip()
    if len(start) <= begin:
        return False
    if (flaw := state.readability.flaw(start, is_whole=False)) and flaw.at is not None:
        return True
    return bool(
        failed_before(len(start), await state.panel.probe(start), begin - 1) & state.panel.locates_early
    )
