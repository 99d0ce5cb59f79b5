"""The slots of each SNIPS intent, as a prompt describes them and as a check holds them."""

from typing import NamedTuple


class Slot(NamedTuple):
    """`pattern` is the form that `wording` states, in lower case.

    `takes_any_word` allows what is a command or filler elsewhere, such as "book" and "my".
    """

    wording: str
    pattern: str = ".*"
    takes_any_word: bool = False


class Intent(NamedTuple):
    """`example` is a request of our own, with its slots marked as `[key value]`."""

    purpose: str
    example: str
    slots: dict[str, Slot]


def _one_of(words: str) -> Slot:
    *most, last = words.split()
    return Slot(
        f"the word {', '.join(most)} or {last}", f"(?:{'|'.join(words.split())})s?", takes_any_word=True
    )


def _number(meaning: str) -> Slot:
    return Slot(f"{meaning}, a number", r"\d+|zero|one|two|three|four|five|six|seven|eight|nine|ten")


def _short(meaning: str) -> Slot:
    return Slot(f"{meaning}, a word or two", r"\S+(?: \S+)?")


_TIME = Slot("the date or time")
_NEARNESS = Slot("words for how near or far")
_PLACE = {"city": Slot("a town"), "state": Slot("a US state"), "country": Slot("a country")}

# In the order of the problems' ids.
INTENTS = {
    "AddToPlaylist": Intent(
        "add to a playlist",
        "Put [artist Nina Vale] on the [playlist Rainy Days] playlist",
        {
            "music_item": _one_of("song track tune album artist"),
            "artist": Slot("the musician's name"),
            "entity_name": Slot("the title to add"),
            "playlist_owner": Slot("my, or a name with 's", r"my|.+'s?", takes_any_word=True),
            "playlist": Slot("the playlist's name"),
        },
    ),
    "BookRestaurant": Intent(
        "book a restaurant",
        "Reserve a [restaurant_type tavern] for [party_size_number eight] in [city Dayton]",
        {
            "party_size_number": _number("how many people"),
            "party_size_description": Slot("the guests, if named"),
            "restaurant_type": _short("the kind of place"),
            "restaurant_name": Slot("its own name"),
            "cuisine": _short("the style of cooking"),
            "served_dish": Slot("a dish"),
            "facility": _short("an amenity"),
            "sort": _short("how well rated"),
            "spatial_relation": _NEARNESS,
            "poi": Slot("someone's place, as a landmark"),
            **_PLACE,
            "timeRange": _TIME,
        },
    ),
    "GetWeather": Intent(
        "get the weather",
        "How is the weather in [city Dayton]?",
        {
            "condition_description": _short("the kind of weather asked about"),
            "condition_temperature": Slot("one word for how hot or cold", r"[a-z]+"),
            "spatial_relation": _NEARNESS,
            "current_location": Slot('"here", or "current" and a noun', r"here|current \w+"),
            "geographic_poi": Slot("a park or landmark"),
            **_PLACE,
            "timeRange": _TIME,
        },
    ),
    "PlayMusic": Intent(
        "play music",
        "Put on something by [artist Nina Vale]",
        {
            "artist": Slot("the musician's name"),
            "music_item": _short("the kind of recording"),
            "sort": _short("how good or recent"),
            "year": Slot("a year or decade", r"\d{4}s?|\d0s|[a-z]+ties"),
            "service": _short("the streaming service"),
            "genre": Slot("a style of music"),
            "album": Slot("an album's title"),
            "track": Slot("a song's title"),
            "playlist": Slot("a playlist's name"),
        },
    ),
    "RateBook": Intent(
        "rate a book",
        "Give [object_name Winter Harbour] a [rating_value three]",
        {
            "rating_value": _number("the rating given"),
            "best_rating": _number("what it is out of"),
            "rating_unit": Slot("the word stars or points", r"stars?|points?"),
            "object_select": Slot(
                "the word this, current, next, previous or last",
                r"this|(?:this )?(?:current|next|previous|last)",
                takes_any_word=True,
            ),
            "object_type": _one_of("book novel essay textbook album"),
            "object_part_of_series_type": _one_of("series saga chronicle"),
            "object_name": Slot("the title"),
        },
    ),
    "SearchCreativeWork": Intent(
        "find a work",
        "Look for the [object_type movie] [object_name Winter Harbour]",
        {
            "object_name": Slot("the title"),
            "object_type": _short("the kind of work")._replace(takes_any_word=True),
        },
    ),
    "SearchScreeningEvent": Intent(
        "find a screening",
        "Is [movie_name Winter Harbour] on at [location_name Starlight Cinemas]?",
        {
            "movie_name": Slot("the film's title"),
            "object_type": Slot("a word for the schedule or times", r"(?:\w+ )?(?:schedules?|\w*times)"),
            "movie_type": Slot("the word movies or films, with any kind", r"(?:\w+ )?(?:movie|film)s?"),
            "location_name": Slot("the cinema company's name"),
            "object_location_type": Slot(
                "the words cinema, movie house or movie theatre",
                r"(?:cinema|movie house|(?:movie )?theat(?:re|er))s?",
            ),
            "spatial_relation": _NEARNESS,
            "timeRange": _TIME,
        },
    ),
}
