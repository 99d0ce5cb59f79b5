"""Makes a check from an instruction's id and arguments, as IFEval's data gives them."""

import inspect
from collections.abc import Callable
from functools import partial

from hybrid_icfa.errors import InputError, require_count
from hybrid_icfa.scorers.checks import Check
from hybrid_icfa.scorers.ifeval import content, layout
from hybrid_icfa.values import Score

_GROUPS: dict[str, list[Callable[..., Score]]] = {
    "change_case": [content.capital_word_frequency, content.english_capital, content.english_lowercase],
    "combination": [layout.repeat_prompt, layout.two_responses],
    "detectable_content": [layout.number_placeholders, layout.postscript],
    "detectable_format": [
        layout.constrained_response,
        layout.json_format,
        layout.multiple_sections,
        layout.number_bullet_lists,
        layout.number_highlighted_sections,
        layout.title,
    ],
    "keywords": [content.existence, content.forbidden_words, content.frequency, content.letter_frequency],
    "language": [content.response_language],
    "length_constraints": [
        layout.nth_paragraph_first_word,
        layout.number_paragraphs,
        content.number_sentences,
        content.number_words,
    ],
    "punctuation": [content.no_comma],
    "startend": [layout.end_checker, layout.quotation],
}
_RULES = {f"{group}:{rule.__name__}": rule for group, rules in _GROUPS.items() for rule in rules}
KINDS = tuple(_RULES)


def instruction(kind: str, /, **arguments: object) -> Check:
    """The check for one instruction, such as `instruction("startend:end_checker", end_phrase="Bye.")`.

    It adds nothing to the prompt, which is expected to state the instruction.
    """
    if kind not in KINDS:
        raise InputError(f"{kind!r} is no IFEval instruction; the kinds are {', '.join(KINDS)}")
    # Some copies of the data list every kind's arguments, as null.
    given = {name: value for name, value in arguments.items() if value is not None}
    _, *parameters = inspect.signature(_RULES[kind]).parameters.values()
    wanted = {parameter.name: parameter.annotation for parameter in parameters}
    if given.keys() != wanted.keys():
        raise InputError(f"{kind} takes the arguments {list(wanted)}, not {list(given)}")
    for name, value in given.items():
        _require(f"{kind}: {name}", value, wanted[name])
    rule = partial(_RULES[kind], **given)
    rule("")  # a bad relation or a missing extra is named now, and not once for each candidate
    return Check(kind, "", rule, prefix_safe=True, reads_prose=True)


def _require(name: str, value: object, expected: object) -> None:
    if expected is int:
        require_count(name, value)
        return
    texts = [value] if expected is str else value
    if not (
        isinstance(texts, list | tuple) and texts and all(isinstance(t, str) and t.strip() for t in texts)
    ):
        raise InputError(f"{name} must be {'text' if expected is str else 'a list of words'}, not {value!r}")
