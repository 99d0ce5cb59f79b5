"""Tells from a reply whether the server went on from the text that it was given."""

import re

# A prefill ends on a word, so its sequel opens with a space or a mark. A new message never does.
_SEQUEL = re.compile(r"[\s,.;:!?)\]}’]|'s\b|-\w")


def joined(prefill: str, content: str, *, trusted: bool) -> str | None:
    """The whole text, or `None` if `content` is a new message.

    llama.cpp repeats the prefill, and vLLM does not. A server that has gone on before is `trusted`
    to do so again, also where it lengthens the last word or adds nothing.
    """
    if content.startswith(prefill):
        return content
    return prefill + content if trusted or _SEQUEL.match(content) else None
