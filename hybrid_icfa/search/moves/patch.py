"""A parent's faulty parts are asked for alone, and spliced in. It needs nothing of the server."""

import json
from collections import Counter
from functools import partial

from hybrid_icfa.scorers.checks.json_paths import Path
from hybrid_icfa.search.moves.base import BaseMove, Greedy, Proposal, Ready
from hybrid_icfa.search.moves.edits import free_edit
from hybrid_icfa.search.moves.faults import faults_in
from hybrid_icfa.search.moves.forms import Form, is_allowed
from hybrid_icfa.search.moves.records import ABSENT, Record, dumped
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.values import Candidate


class Patch(BaseMove):
    name, prior = "patch", 2
    is_serial = True

    def __init__(self) -> None:
        self._asked: Counter[str] = Counter()
        self._edited: set[str] = set()

    async def propose(self, state: Snapshot, parent: Candidate) -> Proposal | None:
        if any(fault.path for fault in faults_in(parent.verdicts)):
            record = Record.of(parent)
            return self._of_record(state, parent, record) if record and record.faulty else None
        if parent.text not in self._edited:
            self._edited.add(parent.text)
            if text := await free_edit(state, parent):
                return Ready((), text=text, parent=parent)
        return None if parent.cut_off or state.panel.schemas else _of_passage(state, parent)

    def _of_record(self, state: Snapshot, parent: Candidate, record: Record) -> Proposal | None:
        whole = next(iter(state.panel.schemas.values()), None)
        dropped = dict.fromkeys(
            (path for path in record.faulty if whole and not is_allowed(path, whole)), ABSENT
        )
        if not (wanted := record.to_ask([path for path in record.faulty if path not in dropped])):
            is_new = parent.text not in self._edited
            self._edited.add(parent.text)
            return Ready((), text=record.text_with(dropped), parent=parent) if is_new else None
        form = Form(record.value, wanted)
        faults = [f.message for f in faults_in(parent.verdicts) if f.path and f.path not in dropped]
        messages = state.patching(faults, form=dumped(form.outline()))
        self._asked[request := json.dumps(messages)] += 1
        return (Greedy if self._asked[request] == 1 else Proposal)(
            messages,
            parent=parent,
            schema=form.schema(whole) if whole else None,
            splice=partial(_filled, record, form, dropped),
        )


def _filled(record: Record, form: Form, dropped: dict[Path, object], reply: str) -> str:
    given = Record.read(reply)
    return record.text_with(dropped | (form.read(given.value) if given else {}))


def _of_passage(state: Snapshot, parent: Candidate) -> Proposal | None:
    return None
