"""The patches that need no model: putting in text that a check or the prompt spells out, and trimming."""

import re

from hybrid_icfa.scorers.checks.json_paths import Path
from hybrid_icfa.scorers.ensemble import Verdicts
from hybrid_icfa.search.parts.faults import is_surplus, missing_words, placed_faults
from hybrid_icfa.search.parts.passages import Passage
from hybrid_icfa.search.parts.quotes import requoted
from hybrid_icfa.search.parts.records import ABSENT, Record
from hybrid_icfa.search.parts.subschemas import Subschema
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Candidate

_ENDS_A_SENTENCE = re.compile(r"""[.!?\u3002\uff01\uff1f]["'”’)\]*_]*\Z""")
_ENOUGH = 0.75  # of the first reply's length
_LEAST_KEPT = 0.6  # of the text before the fault, so that a trim leaves more than an opening remark


async def free_edit(state: Snapshot, parent: Candidate) -> str | None:
    """For running text, it passes one more check and loses none, as far as the prefix-safe ones can tell."""
    if record := Record.of(parent):
        is_models_own = bool(parent.messages)  # or one guess could lead to the next
        changes = requoted(record, state.prompts.task.transcript) if is_models_own else {}
        changes |= surplus_parts(state, record)
        return record.text_with(changes) if changes else None
    # Only checks that may see half a text may see one that was made out of half a text.
    if parent.cut_off and state.panel.prefix_safe != state.panel.programmatic:
        return None
    for name, verdict in parent.verdicts.items():
        if not placed_faults({name: verdict}):
            continue
        for text in (await _without_surplus(state, parent, name), _with_expected(parent, name)):
            if text and text != parent.text and await _is_better(state, text, parent.verdicts, name):
                return text
    return None


def surplus_parts(state: Snapshot, record: Record) -> dict[Path, object]:
    """The changes that drop each faulty part for which the schema has no place."""
    allowed = Subschema.of(state.panel.schema or {})
    return {path: ABSENT for path in record.faulty if not allowed.at(path).options}


def _with_expected(parent: Candidate, name: str) -> str | None:
    text = parent.text
    for at, fault in reversed(placed_faults({name: parent.verdicts[name]})):
        if fault.expected[-1:].isspace() and at >= len(parent.text):
            return None  # it opens something that only the model can write
        text = text[:at] + fault.expected + text[at:]
    return None if parent.cut_off else text.strip()


async def _without_surplus(state: Snapshot, parent: Candidate, name: str) -> str | None:
    """The whole parts before the fault, if nothing could follow them or they are as long as a whole reply."""
    at, text = placed_faults({name: parent.verdicts[name]})[0][0], parent.text
    passage = Passage.of(parent, state.panel)
    ends = [end for _, end in passage.spans if _LEAST_KEPT * at <= end <= at < len(text)] if passage else []
    if name not in state.panel.probes or not ends:
        return None
    kept = text[: ends[-1]]
    ends_line = text[len(kept) :].lstrip(" ").startswith("\n") and not kept.endswith(":")
    if not (ends_line or _ENDS_A_SENTENCE.search(kept)) or missing_words(parent.verdicts):
        return None
    first = state.candidates.written[0]
    has_outgrown = parent.move == "backtrack" and not first.cut_off and len(kept) >= _ENOUGH * len(first.text)
    return kept if has_outgrown or await is_surplus(state, text, at, {name}) else None


async def _is_better(state: Snapshot, text: str, before: Verdicts, mended: str) -> bool:
    after = await state.panel.probe(text)
    had_to_pass = [name for name in after if name == mended or ((was := before.get(name)) and was.passed)]
    has_passed = all((now := after[name]) and now.passed for name in had_to_pass)
    return has_passed and not state.readability.flaw(text)
