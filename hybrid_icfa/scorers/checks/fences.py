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
    """`body` has lost the indent that it has at `span` in the text."""

    language: str
    body: str
    span: tuple[int, int]


def fenced_blocks(text: str) -> list[Block]:
    return [
        Block(block["language"].lower(), textwrap.dedent(block["body"]).rstrip(), block.span("body"))
        for block in _BLOCK.finditer(text)
    ]


def code_in(text: str) -> str:
    """The longest block, since the others tend to show its use or output. With no block, the text."""
    blocks = fenced_blocks(text) or [Block("", text.rstrip(), (0, len(text)))]
    # Of equals, the last is the model's final word.
    return max(reversed(blocks), key=lambda b: (b.language not in _NOT_CODE, len(b.body))).body + "\n"
