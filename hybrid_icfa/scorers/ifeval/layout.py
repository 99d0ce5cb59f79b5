"""Instructions about a response's parts, and how it starts and ends."""

import re
from os.path import commonprefix

from hybrid_icfa.scorers.checks.json_schema import parse_json
from hybrid_icfa.scorers.checks.lengths import Bounds, paragraphs
from hybrid_icfa.scorers.ifeval.verdicts import all_of, share
from hybrid_icfa.values import Score

_OPTIONS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_BULLET = re.compile(r"^[ \t]*[*+-][ \t](?![ \t*-]*$)", re.MULTILINE)  # "* * *" is a rule
_HIGHLIGHT = re.compile(r"\*[^\s*][^*\n]*+\*")


def number_paragraphs(text: str, *, num_paragraphs: int) -> Score:
    parts = _parts(text, "***")
    counted = _exactly(num_paragraphs).score(len(parts), "paragraphs with *** between them")
    filled = share(sum(map(bool, parts)) / len(parts), "No paragraph may be empty.")
    return filled if counted.passed else counted


def nth_paragraph_first_word(text: str, *, num_paragraphs: int, nth_paragraph: int, first_word: str) -> Score:
    parts = paragraphs(text)
    nth = "".join(parts[nth_paragraph - 1 : nth_paragraph])
    starts = re.match(rf"[\W_]*{re.escape(first_word)}(?![^\W_])", nth, re.IGNORECASE)
    return all_of(
        _exactly(num_paragraphs).score(len(parts), "paragraphs with a blank line between them"),
        share(bool(starts), f'Paragraph {nth_paragraph} must start with the word "{first_word}".'),
    )


def number_placeholders(text: str, *, num_placeholders: int) -> Score:
    count = len(re.findall(r"\[[^\[\]\n]+\]", text))
    return Bounds(num_placeholders).score(count, "placeholders in square brackets")


def postscript(text: str, *, postscript_marker: str) -> Score:
    marker = r"\. ?".join(map(re.escape, postscript_marker.strip().rstrip(".").split(".")))
    found = re.search(rf"(?<![^\W_])(?<!\b\w\.){marker}(?![^\W_])\W*\w", text, re.IGNORECASE)
    return share(bool(found), f"It must end with a postscript that starts with {postscript_marker}")


def number_bullet_lists(text: str, *, num_bullets: int) -> Score:
    count = len(_BULLET.findall(text))
    return _exactly(num_bullets).score(count, 'bullet points, each a line that starts with "* "')


def constrained_response(text: str) -> Score:
    chosen = sum(option in text for option in _OPTIONS)
    nearly = "my answer is" in text.lower()
    listed = " / ".join(_OPTIONS)
    return share(1 if chosen == 1 else nearly / 2, f"It must contain exactly one of these: {listed}")


def number_highlighted_sections(text: str, *, num_highlights: int) -> Score:
    return Bounds(num_highlights).score(len(_HIGHLIGHT.findall(text)), "parts highlighted between asterisks")


def multiple_sections(text: str, *, section_spliter: str, num_sections: int) -> Score:
    """The misspelt name is the data's."""
    marker = section_spliter.strip()
    numbers = set(re.findall(rf"{re.escape(marker)} ?(\d+)", text))
    return Bounds(num_sections).score(
        len(numbers), f'numbered sections, each headed "{marker}" and its number'
    )


def json_format(text: str) -> Score:
    fenced = re.fullmatch(r"```(?:json)?(.*)```", text.strip(), re.DOTALL | re.IGNORECASE)
    source = (fenced[1] if fenced else text).strip()
    try:
        parse_json(source)
    except ValueError:
        return share(source.startswith(("{", "[")) / 2, "All of it must be valid JSON, with no other text.")
    return Score(1.0, passed=True)


def title(text: str) -> Score:
    titled = any(inside.strip() for inside in re.findall(r"<<([^<>\n]+)>>", text))
    return share(1 if titled else ("<<" in text) / 2, "It must have a title in double angle brackets.")


def two_responses(text: str) -> Score:
    parts = _parts(text, "******")
    counted = _exactly(2).score(len(parts), "responses with ****** between them")
    return share(len(set(parts) - {""}) / 2, "The two responses must differ.") if counted.passed else counted


def repeat_prompt(text: str, *, prompt_to_repeat: str) -> Score:
    """Case is free, since another instruction may dictate it."""
    request, reply = _loosely(prompt_to_repeat), _loosely(text)
    repeated = len(commonprefix([request, reply])) / len(request)  # noqa: RUF071
    if repeated < 1:
        return share(repeated * 0.9, f"It must start with these very words: {prompt_to_repeat.strip()}")
    return share(1 if len(reply) > len(request) else 0.9, "After repeating the request, it must answer it.")


def end_checker(text: str, *, end_phrase: str) -> Score:
    """A closing quotation mark may follow, since another instruction may demand one."""
    phrase, reply = _loosely(end_phrase), _loosely(text)
    ends = reply.endswith((phrase, f'{phrase}"'))
    return share(1 if ends else (phrase in reply) / 2, f"Its very last words must be: {end_phrase.strip()}")


def quotation(text: str) -> Score:
    reply = text.strip()
    marks = reply.startswith('"') + reply[1:].endswith('"')
    return share(marks / 2, 'It must start and end with a double quotation mark (").')


def _exactly(count: int) -> Bounds:
    return Bounds(count, count)


def _parts(text: str, divider: str) -> list[str]:
    """A divider at the very start or end divides nothing."""
    return [part.strip() for part in text.strip().removeprefix(divider).removesuffix(divider).split(divider)]


def _loosely(text: str) -> str:
    return " ".join(text.lower().split())
