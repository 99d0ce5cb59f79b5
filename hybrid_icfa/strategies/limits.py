"""How many tokens a reply may take, learned from the replies so far."""

import math
from collections import defaultdict

from hybrid_icfa.models import Reply

_FIRST_CAP = 1024
_HIGHEST_CAP = 16384
_FIRST_GUESS = 256


class ReplyLimits:
    """Requests in flight reserve their whole limit. A tight one keeps a round concurrent under a
    token budget, and a loose one keeps replies whole. `kind` tells writing from judging."""

    def __init__(self, max_tokens: int | None) -> None:
        self._cap = max_tokens or _FIRST_CAP
        self._may_grow = max_tokens is None
        self._longest: defaultdict[str, int] = defaultdict(int)
        self._shortest_whole: dict[str, int] = {}

    def for_batch(self, kind: str, count: int, tokens_left: float, *, answers: int = 1) -> int:
        """An equal share of what is left, unless that would probably cut replies off.

        A reply that holds several `answers` gets room for each.
        """
        cap = self._cap * answers if self._may_grow else self._cap
        comfortable = 2 * self._longest[kind] or _FIRST_GUESS
        share = tokens_left if math.isinf(tokens_left) else tokens_left // count
        return int(min(cap, max(comfortable, share)))

    def worth_sending(self, kind: str) -> int:
        """With fewer tokens than this, a reply would almost surely be cut off."""
        return self._shortest_whole.get(kind, 1)

    def learn(self, kind: str, reply: Reply) -> None:
        length = max(reply.usage.completion_tokens, 1)
        self._longest[kind] = max(self._longest[kind], length)
        if not reply.cut_off:
            self._shortest_whole[kind] = min(self._shortest_whole.get(kind, length), length)

    def grow_if_too_tight(self, kind: str) -> None:
        """A reasoning model may need far more room. One run-on among whole replies does not."""
        if self._may_grow and kind not in self._shortest_whole and self._longest[kind] >= self._cap:
            self._cap = min(4 * self._cap, _HIGHEST_CAP)
