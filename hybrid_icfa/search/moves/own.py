"""A user's own move, and the checks on what it returns."""

import inspect
from collections.abc import Awaitable, Mapping
from dataclasses import fields, replace
from typing import Protocol, runtime_checkable

from hybrid_icfa.errors import InputError, describe, require_count
from hybrid_icfa.models import Model
from hybrid_icfa.prompting.task import read_task
from hybrid_icfa.search.moves.base import BaseMove, Proposal, Ready
from hybrid_icfa.search.state import Snapshot, State
from hybrid_icfa.values import Candidate

_MOST_READY = 32  # in a row: they cost nothing, so they alone would never use up a budget of tokens
_OPTIONS = {"parent": Candidate | None, "prefill": str, "schema": Mapping | None, "model": Model | None}


@runtime_checkable
class Move(Protocol):
    """A way to make a candidate. Given a class in place of an object, each search makes its own."""

    @property
    def name(self) -> str: ...

    def propose(
        self, state: State, parent: Candidate, /
    ) -> Proposal | str | Awaitable[Proposal | str | None] | None:
        """A request, a ready text, or `None` to pass the turn. `parent` was drawn by weight."""


class OwnMove(BaseMove):
    prior = 1.5  # as high as any, since it can pass wherever it has nothing to offer
    is_proven = False

    def __init__(self, move: Move | type[Move]) -> None:
        self._move = move() if isinstance(move, type) else move
        self.name = self._move.name
        self._offered: set[str] = set()

    async def propose(self, state: Snapshot, parent: Candidate) -> Proposal | None:
        if parent.cut_off and not getattr(self._move, "accepts_cut_off", False):
            return None  # its child would pass for whole, and reach scorers that must see no half text
        try:
            returned = self._move.propose(State(*(getattr(state, f.name) for f in fields(State))), parent)
            returned = await returned if inspect.isawaitable(returned) else returned
            if isinstance(returned, str):
                return self._ready(returned, state, parent)
            return None if returned is None else _checked(returned, state)
        except Exception as error:  # the candidates so far have been paid for
            state.warn(f"The move {self.name} failed, and lost its turn: {describe(error)}")
            return None

    def _ready(self, text: str, state: Snapshot, parent: Candidate) -> Ready | None:
        written = state.candidates.written
        is_known = text in self._offered or state.has_whole(text)
        if is_known or not text.strip() or not any(each.messages for each in written[-_MOST_READY:]):
            return None
        self._offered.add(text)
        return Ready((), text=text, parent=parent)


def _checked(proposal: object, state: Snapshot) -> Proposal:
    if not isinstance(proposal, Proposal):
        raise InputError(f"it must return a Proposal, a text or None, not {proposal!r:.80}")
    for name, kind in _OPTIONS.items():
        if not isinstance(given := getattr(proposal, name), kind):
            raise InputError(f"a proposal's {name} cannot be {given!r:.80}")
    if proposal.max_tokens is not None:
        require_count("a proposal's max_tokens", proposal.max_tokens)
    if (parent := proposal.parent) and state.candidates.written[parent.id].text != parent.text:
        raise InputError("a proposal's parent must be a candidate of this search")
    task = read_task(proposal.messages)
    return replace(proposal, messages=task.asking(task.request))
