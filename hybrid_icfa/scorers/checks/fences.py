"""Reads Markdown's fenced blocks."""

import re
import textwrap
from typing import NamedTuple

# A block that is never closed runs to the end, as in CommonMark.
_BLOCK = re.compile(
    r"(?:^[ \t]*|(?<=[:.] ))(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<language>[\w+#-]*+)[^`\n]{0,500}+\n"
    r"(?P<body>.*?)(?:(?<![`~])(?P=fence)[`~]*+[ \t\r]*+$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_NOT_CODE = {"bash", "console", "output", "plaintext", "sh", "shell", "text", "txt"}


class Block(NamedTuple):
    language: str
    body: str


def fenced_blocks(text: str) -> list[Block]:
    return [Block(b["language"].lower(), textwrap.dedent(b["body"]).rstrip()) for b in _BLOCK.finditer(text)]


def code_in(text: str) -> str:
    """The longest block, since the others tend to show its use or output. With no block, the text."""
    blocks = fenced_blocks(text) or [Block("", text.rstrip())]
    # Of equals, the last is the model's final word.
    return max(reversed(blocks), key=lambda b: (b.language not in _NOT_CODE, len(b.body))).body + "\n"
