"""Tells from a reply whether the server went on from the text that it was given."""

import re

from hybrid_icfa.models.protocol import Continuation

# A prefill ends on a word, so its sequel opens with a space or a mark. A new message never does.
_SEQUEL = re.compile(r"[\s,.;:!?)\]}’]|'s\b|-\w")


def continuation(prefill: str, content: str, *, appends: bool) -> Continuation:
    """llama.cpp repeats the prefill, vLLM appends to it, and others begin a new message.

    A server that `appends` is trusted to do so also where it lengthens the last word, or adds nothing.
    """
    if not prefill:
        return False
    if content.startswith(prefill):
        return "repeated"
    return "appended" if appends or _SEQUEL.match(content) else False
