"""The patches of running text: some of its parts written again, or a further part at its end."""

import re
from collections.abc import Sequence
from functools import partial

from hybrid_icfa.search.moves.base import Proposal
from hybrid_icfa.search.parts.faults import faults_in
from hybrid_icfa.search.parts.passages import Passage
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Candidate

_NUMBERED = re.compile(r"^[ \t]*(\d+)[.):][ \t]+(.*\S)", re.MULTILINE)
_LEAD_IN = re.compile(r"\A[^\n]*:\s*\n")
_BULLET = re.compile(r"\A(?:[*+•-]|\d+[.)])[ \t]+")


def rewrite(state: Snapshot, parent: Candidate, passage: Passage) -> Proposal | None:
    """With no sound part to keep, a whole new reply is as good."""
    if not 0 < len(passage.faults) < len(passage.spans):
        return None
    texts = passage.parts
    parts = [(texts[index], [fault.message for fault in faults]) for index, faults in passage.faults.items()]
    return Proposal(state.prompts.rewrite(parts), parent=parent, splice=partial(_rewritten, passage))


def extension(state: Snapshot, parent: Candidate, passage: Passage) -> Proposal | None:
    """For a text that ends too soon, or has several sentences and may take one more for its missing words."""
    faults, text = faults_in(parent.verdicts), parent.text
    lacking = [fault for fault in faults if fault.at is not None and fault.at >= len(text)]
    if not any(fault.at is not None for fault in faults) and len(passage.spans) > 1:
        lacking = [fault for fault in faults if fault.missing]
    if not lacking:
        return None
    opening = next((fault.expected for fault in lacking if fault.expected[-1:].isspace()), "")
    messages = state.prompts.extend(text, [fault.message for fault in lacking], opening.strip())
    return Proposal(messages, parent=parent, splice=partial(_extended, text, opening))


def _rewritten(passage: Passage, reply: str) -> str:
    wanted, texts = list(passage.faults), passage.parts
    kept = [text for index, text in enumerate(texts) if index not in passage.faults]
    if len(wanted) == 1:
        given = {1: _BULLET.sub("", _only_new(reply, kept))}
    else:
        given = {int(number): text for number, text in _NUMBERED.findall(reply)}
        if not given and len(lines := _only_new(reply, kept).splitlines()) == len(wanted):
            given = dict(enumerate(lines, 1))
    changes = {index: given[number] for number, index in enumerate(wanted, 1) if given.get(number)}
    return passage.text_with({index: _unquoted(new, texts[index]) for index, new in changes.items()})


def _extended(text: str, opening: str, reply: str) -> str:
    if new := _only_new(reply, text.splitlines()).removeprefix(opening.strip()).strip():
        return text + (opening or "\n\n") + new
    return text


def _only_new(reply: str, kept: Sequence[str]) -> str:
    """Without a lead-in, or the parts that a model repeats although it was not asked to."""
    new = _LEAD_IN.sub("", reply)
    for part in kept:
        if any(map(str.isalpha, part)):
            new = re.sub(rf"(?<!\S)(?:[*+•-] )?{re.escape(part.strip())}(?!\S)\s*", "", new, count=1)
    return new.strip()


def _unquoted(new: str, old: str) -> str:
    return new[1:-1] if new[:1] == new[-1:] == '"' and new.count('"') == 2 and '"' not in old else new
