"""Finds lists of known names in a reply, however they are punctuated or numbered."""

import re
from collections.abc import Iterable

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")

# "Or" joins too, so that a row of alternatives reads as one list, which is no answer.
_LINKS = "and|or|then|next|finally|last(?:ly)?|followed|by|in|place|finished|to|the|go|move|from"
_JOINT = re.compile(
    rf"(?:\\\w++|[^\w.]|\.(?=\s*\d)|\d++(?:\.|st|nd|rd|th)?|\b(?:{_LINKS}|step|{'|'.join(ORDINALS)})\b)*+",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r" (?!to\b|then\b|and\b)[a-z]")


def mentions(text: str, names: Iterable[str]) -> list[re.Match[str]]:
    return list(re.finditer(rf"\b(?:{'|'.join(names)})\b", text, re.IGNORECASE | re.ASCII))


def lists_in(text: str, names: Iterable[str]) -> list[list[re.Match[str]]]:
    """The runs of names that only punctuation, numbering and words such as "then" keep apart."""
    runs: list[list[re.Match[str]]] = []
    for mention in mentions(text, names):
        gap = text[runs[-1][-1].end() : mention.start()] if runs else "."
        opens_a_sentence = gap.endswith("\n") and _GOES_ON.match(text, mention.end())
        if opens_a_sentence or not _JOINT.fullmatch(gap):
            runs.append([])
        runs[-1].append(mention)
    return runs
