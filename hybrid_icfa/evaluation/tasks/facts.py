"""Reads which of E2E's restaurant attributes a text claims.

The data words a price or a rating in two ways, such as "cheap" and "less than £20". They are one claim.
"""

import re
import unicodedata
from collections.abc import Mapping

from hybrid_icfa.scorers.checks.words import folded

Attributes = Mapping[str, str]
Claim = tuple[str, str]

_SAME_AS = {
    "less than £20": "cheap",
    "£20-25": "moderate",
    "more than £30": "high",
    "1 out of 5": "low",
    "3 out of 5": "average",
    "5 out of 5": "high",
}
_LOW = r"low(?:er|est|ly)?|poor(?:ly)?|bad(?:ly)?|below average|less than average"
_MIDDLE = r"(?<!above )(?<!below )(?<!than )average(?:ly)?|moderate(?:ly)?|mid(?:dle)?|medium|decent(?:ly)?"
_HIGH = r"high(?:er|est|ly)?|above average|higher than average"
_PRICE = r"pric\w+|costs?|costing"
_RATING = r"rat(?:ed|ings?|es?)|review\w*|rank\w*|satisfaction|recommended|regarded"
_LINK = r"(?: (?:is|are|of|as|it|in|on|at|the|an?|by|being|ranges?|its|customers?|very|quite|fairly|rather))*"
_CHILDREN = r"(?:famil(?:y|ies)|kids?|child(?:ren)?s?)"
_FAMILY = re.compile(rf"\b{_CHILDREN}\b(?! (?:owned|run))")
_NOT_BEFORE = re.compile(
    r"(?:\b(?:not|non|no|never|nor|cannot|without)|n't)(?: (?!(?:but|and|only|far)\b)[\w']+){0,5} $"
)
_NOT_AFTER = re.compile(
    r" (?:unfriendly|free\b|(?:are |is )?not (?:allowed|welcome|permitted|friendly)|aren't|friendly no\b)"
)
_LANDMARK = re.compile(r"\b(?i:near(?:by| to)?|close to|next to) (?:the )?([A-Z][\w'é]*(?: [A-Z][\w'é]*)*)")


def _graded(level: str, noun: str, other: str) -> str:
    """Finds "high customer rating" and "rating is high", but not the middle of "rating, high prices"."""
    before = rf"(?:{level})(?: (?:end|range[d]?|level|customers?|consumer|service|star))* (?:{noun})"
    return rf"{before}|(?:{noun}){_LINK} (?:{level})(?! (?:customers? )?(?:{other}))"


def _stars(digit: int, word: str) -> str:
    count = rf"(?<!out of )(?<!\d of )(?<!out )(?<!/)(?:{digit}|{word})"  # not the 5 of "1 out of 5 stars"
    return rf"{count}(?: stars?| (?:out of|out|of) (?:5|five)|/5)|(?:{_RATING}){_LINK} {digit}"


_WORDINGS = {
    ("eatType", "coffee shop"): r"coffee(?: ?(?:shop|house)s?)?|cafe",
    ("eatType", "pub"): r"pubs?",
    ("eatType", "restaurant"): r"restaurants?",
    ("food", "English"): r"english|british(?! pounds?)",
    ("food", "Fast food"): r"fast ?food",
    **{
        ("food", cuisine): cuisine.lower()
        for cuisine in ("Chinese", "French", "Indian", "Italian", "Japanese", "Mexican", "Spanish", "Thai")
    },
    ("area", "riverside"): r"river\w*|water(?:front|side)",
    ("area", "city centre"): r"cent(?:re|er|ral\w*)|downtown|(?:heart|middle) of (?:the )?(?:city|town)",
    ("priceRange", "cheap"): r"(?<!not )(?:cheap(?:ly)?|inexpensive\w*|affordabl[ey])|"
    r"(?:less than|under|below|lower than) (?:20|twenty)|" + _graded(_LOW, _PRICE, _RATING),
    ("priceRange", "moderate"): r"20 ?(?:to|and)? ?25|mid range[d]?|"
    + _graded(rf"{_MIDDLE}|reasonabl[ey]", _PRICE, _RATING),
    ("priceRange", "high"): r"(?<!not )(?<!moderately )expensive\w*|pricey|costly|high end|upscale|"
    r"(?:more than|over|above|higher than) (?:30|thirty)|30 (?:pounds )?(?:plus|or more|and up)|"
    + _graded(_HIGH, _PRICE, _RATING),
    ("customer rating", "low"): rf"{_stars(1, 'one')}|{_graded(_LOW, _RATING, _PRICE)}",
    ("customer rating", "average"): rf"{_stars(3, 'three')}|"
    # "An average rating of 5 out of 5" speaks of a mean.
    rf"(?:{_graded(_MIDDLE, _RATING, _PRICE)})(?! (?:of|is) (?:\d|one|five))",
    ("customer rating", "high"): rf"{_stars(5, 'five')}|"
    + _graded(rf"{_HIGH}|excellent|great|well|top|good", _RATING, _PRICE),
}
_PATTERNS = {claim: re.compile(rf"\b(?:{wording})\b") for claim, wording in _WORDINGS.items()}


def missing_facts(attributes: Attributes, text: str) -> list[str]:
    """The names of the attributes that the text leaves out or gets wrong."""
    claims = _claims(attributes, text)
    return [name for name, value in attributes.items() if (name, _SAME_AS.get(value, value)) not in claims]


def invented_facts(attributes: Attributes, text: str) -> list[str]:
    """What the text claims and the attributes do not give, each in the data's form: `food[Thai]`.

    It knows the data's kinds of attribute only, so an invented terrace or chef goes unseen.
    """
    given = {(name, _SAME_AS.get(value, value)) for name, value in attributes.items()}
    given.add(("eatType", "restaurant"))  # people call any place that serves food so
    return sorted(f"{name}[{value}]" for name, value in _claims(attributes, text) - given)


def _claims(attributes: Attributes, text: str) -> set[Claim]:
    claims, rest = set(), _plain(text)
    # A name is taken out once it is read: "Raja Indian Cuisine" says nothing of the food.
    for name in ("near", "name"):
        if name in attributes:
            proper = re.escape(_plain(attributes[name]).removeprefix("the ").removesuffix("s"))
            rest, count = re.subn(rf"\b{proper}'?s?\b", "it", rest)
            claims |= {(name, attributes[name])} if count else set()
    claims |= {claim for claim, pattern in _PATTERNS.items() if pattern.search(rest)}
    return claims | _family_claims(rest) | _other_landmarks(attributes, text)


def _family_claims(text: str) -> set[Claim]:
    denied = {
        bool(_NOT_BEFORE.search(text, 0, mention.start()) or _NOT_AFTER.match(text, mention.end()))
        for mention in _FAMILY.finditer(text)
    }
    if re.search(r"\badults?\b", text) and (not denied or re.search(r"adults? only", text)):
        denied.add(True)
    return {("familyFriendly", "no" if any(denied) else "yes")} if denied else set()


def _other_landmarks(attributes: Attributes, text: str) -> set[Claim]:
    known = set(_plain(" ".join(attributes.values())).split()) | {"city", "river", "riverside"}
    return {
        ("near", landmark)
        for landmark in _LANDMARK.findall(text)
        if (set(_plain(landmark).split()) - {"the"}).isdisjoint(known) and _plain(landmark) != "the"
    }


def _plain(text: str) -> str:
    """Lower case, without accents, hyphens, emphasis or pound signs."""
    letters = re.sub(r"[\u0300-\u036f£*]|\.00\b", "", unicodedata.normalize("NFD", folded(text)))
    return " ".join(re.sub(r"[-–\u2010:]", " ", letters).split())
