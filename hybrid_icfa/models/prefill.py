"""Tells from a reply whether the server went on from the text that it was given."""

import re

from hybrid_icfa.models.protocol import Continuation

_SEQUEL = re.compile(r"[\s,.;:!?)\]}’]|'s\b|-\w")  # a new message never opens so
_SHORTEST_TELLING = 5


def continuation(prefill: str, content: str, *, appends: bool, may_repeat: bool = False) -> Continuation:
    """llama.cpp repeats the prefill, vLLM appends to it, and others begin a new message.

    A server that `appends` is trusted to do so also where it lengthens the last word, follows a mark, adds
    nothing, or adds `*` to `*`.
    """
    if not prefill:
        return False
    if content.startswith(prefill) and (may_repeat or not appends or is_telling(prefill)):
        return "repeated"
    return "appended" if appends or _SEQUEL.match(content) else False


def is_telling(prefill: str) -> bool:
    """Too long for its sequel to open with it by chance."""
    return len(prefill) >= _SHORTEST_TELLING and any(map(str.isalpha, prefill))


def is_new_message(prefill: str, content: str) -> bool:
    """Whether a reply that shows no sign of going on surely does not. Anything may follow a mark."""
    opening, last, first = prefill[:_SHORTEST_TELLING], prefill[-1:], content[:1]
    is_redone = is_telling(opening) and content.startswith(opening)
    return is_redone or ((last.islower() or last.isdigit()) and (first.isupper() or first in ("{", "#")))
