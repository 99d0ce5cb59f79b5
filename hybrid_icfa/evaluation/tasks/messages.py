"""Writes short business messages, in which the facts stand among others that look like them."""

from random import Random
from typing import NamedTuple

MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)


class _Kind(NamedTuple):
    """Each text holds choices between bars."""

    event: str
    dated: str
    listed: str
    goods: str


class _Level(NamedTuple):
    facts: tuple[str, ...]
    items: int
    distractors: int


class Message(NamedTuple):
    """`facts` has the sender's name, the code, the date and so on. `items` are names and quantities."""

    kind: str
    event: str
    text: str
    facts: dict[str, str]
    items: tuple[tuple[str, int], ...]


_KINDS = {
    "order": _Kind(
        "delivery",
        "Please deliver on {}.|We need the delivery on {}.|Delivery on {} would suit us best.",
        "We would like {}.|Please send us {}.|This time we need {}.",
        "desk lamp|office chair|stapler|monitor|keyboard|whiteboard|notebook|printer|filing cabinet",
    ),
    "booking": _Kind(
        "event",
        "The event is on {}.|Our event takes place on {}.|We have fixed the event for {}.",
        "Please prepare {}.|We would like to book {}.|For our guests we need {}.",
        "cheese platter|fruit basket|lemon cake|green salad|pizza|apple pie|sandwich|coffee urn|quiche",
    ),
    "rental": _Kind(
        "pickup",
        "I will pick everything up on {}.|The pickup should be on {}.|Pickup on {} works for me.",
        "I want to rent {}.|Please set aside {}.|The job calls for {}.",
        "ladder|power drill|wheelbarrow|floor sander|generator|paint sprayer|heater|work light|pump",
    ),
    "return": _Kind(
        "collection",
        "Please collect the parcel on {}.|Collection on {} is fine.|The collection can be on {}.",
        "I am sending back {}.|The parcel holds {}.|Please take back {}.",
        "rain jacket|wool scarf|bath towel|backpack|pillow|tablecloth|blanket|belt|umbrella",
    ),
}
_LEVELS = {
    1: _Level(("name", "phone", "code"), items=0, distractors=1),
    2: _Level(("name", "phone", "code", "date", "city"), items=0, distractors=2),
    3: _Level(("name", "phone", "code", "date"), items=2, distractors=2),
    4: _Level(("name", "phone", "code", "date", "city"), items=3, distractors=4),
    5: _Level(("name", "phone", "email", "code", "date", "city", "total"), items=5, distractors=8),
}
_STATED = {
    "phone": "You can reach me on {}.|My number is {}.|Call me on {} if anything is unclear.",
    "email": "My e-mail address is {}.|Write to me at {} with any news.|Please confirm to me at {} soon.",
    "code": "This is about {kind} {}.|The {kind} number is {}.|I am writing to confirm {kind} {}.",
    "city": "The {event} will be in {}.|The address for the {event} is in {}.|Our {event} is in {}.",
    "total": "The total comes to {}.|We agreed on a total of {}.|I expect to pay {} in all.",
}
_DISTRACTING = {
    "name": "My colleague {} recommended you.|I spoke to {} at your office.|Thanks again to {} for the help.",
    "phone": "Our old line, {}, no longer works.|I tried your hotline on {}.|Do not call our fax, {}.",
    "email": "Your address {} gave no reply.|I no longer read {} at all.",
    "code": "My earlier {kind}, {}, is closed.|Ignore {}, which was cancelled.|Last year's {kind} was {}.",
    "date": "I first wrote to you on {}.|We are closed on {}.|Your quote was dated {}.",
    "city": "I saw your stand at the fair in {}.|Your branch in {} could not help.",
    "total": "Last time I paid {}.|Another firm asked for {}.",
    "item": "Leave out the {} that we discussed.|The {} is no longer part of this.",
}
_COUNTED = "{quantity} x {good}|{good} x {quantity}|{good} (quantity {quantity})"
_GREETINGS = "Hello,|Hi there,|Good morning,|Dear team,"
_SIGNED = (
    "{greeting} this is {name}. {body} Thank you!",
    "{greeting} my name is {name}. {body} Many thanks.",
    "{greeting}\n{body}\nBest regards,\n{name}",
    "{greeting}\n{body}\nThanks,\n{name}",
)
_FIRST_NAMES = "Maria|James|Priya|Omar|Elena|Kenji|Grace|Lucas|Amara|Felix|Nadia|Ingrid|Diego|Hannah|Ravi"
_LAST_NAMES = (
    "Lopez|Walker|Shah|Haddad|Rossi|Tanaka|Okafor|Meyer|Novak|Dubois|Kim|Brennan|Larsen|Silva|Cohen|Wright"
)
_CITIES = "Leeds|Denver|Lyon|Toronto|Dublin|Porto|Seattle|Munich|Perth|Glasgow|Boston|San Diego|Cape Town"


def write_message(rng: Random, difficulty: int) -> Message:
    name, level = rng.choice(list(_KINDS)), _LEVELS[difficulty]
    kind = _KINDS[name]
    *goods, unwanted = rng.sample(kind.goods.split("|"), level.items + 1)
    items = tuple((good, rng.randint(2, 24)) for good in goods)
    values = _value_pairs(rng)
    facts = {fact: values[fact][0] for fact in level.facts}
    others = {fact: values[fact][1] for fact in level.facts} | ({"item": unwanted} if items else {})

    def say(phrasings: str, value: str) -> str:
        return _pick(rng, phrasings).format(value, kind=name, event=kind.event)

    stated = _STATED | {"date": kind.dated}
    sentences = [say(stated[fact], value) for fact, value in facts.items() if fact != "name"]
    sentences += [say(_DISTRACTING[f], others[f]) for f in rng.sample(list(others), level.distractors)]
    if items:
        counted = _pick(rng, _COUNTED)
        *most, last = (counted.format(good=good, quantity=quantity) for good, quantity in items)
        sentences.append(say(kind.listed, f"{', '.join(most)} and {last}"))
    rng.shuffle(sentences)
    frame = rng.choice(_SIGNED)
    text = frame.format(greeting=_pick(rng, _GREETINGS), name=facts["name"], body=" ".join(sentences))
    return Message(name, kind.event, text, facts, items)


def _value_pairs(rng: Random) -> dict[str, list[str]]:
    """Two values of each form, drawn alike, so that only their sentences tell which one is meant."""
    people = list(
        zip(*(rng.sample(names.split("|"), 2) for names in (_FIRST_NAMES, _LAST_NAMES)), strict=True)
    )
    boxes = rng.sample(["office", "info", "desk", "team", "mail", "contact"], 2)
    return {
        "name": [f"{first} {last}" for first, last in people],
        "phone": [f"555-{number:04}" for number in rng.sample(range(100, 200), 2)],
        "email": [f"{box}{rng.randint(2, 99)}@example.{_pick(rng, 'com|org|net')}" for box in boxes],
        "code": [f"{''.join(rng.sample('BDFGHKLMPRTVX', 2))}-{n}" for n in rng.sample(range(1000, 10000), 2)],
        "date": [f"{month} {rng.randint(1, 28)}" for month in rng.sample(MONTHS, 2)],
        "city": rng.sample(_CITIES.split("|"), 2),
        "total": [f"${cents / 100:.2f}" for cents in rng.sample(range(9000, 99000, 25), 2)],
    }


def _pick(rng: Random, choices: str) -> str:
    return rng.choice(choices.split("|"))
