"""Tells which language a text is in."""

import functools
from typing import Any

from hybrid_icfa.errors import InputError, missing_extra
from hybrid_icfa.scorers.ifeval.verdicts import share
from hybrid_icfa.values import Score

# Those that IFEval asks for. Any other that langdetect knows is named by its code.
_NAMES = {
    "ar": "Arabic", "bg": "Bulgarian", "bn": "Bengali", "de": "German", "en": "English", "fa": "Persian",
    "fi": "Finnish", "gu": "Gujarati", "hi": "Hindi", "it": "Italian", "kn": "Kannada", "ko": "Korean",
    "mr": "Marathi", "ne": "Nepali", "pa": "Punjabi", "pt": "Portuguese", "ru": "Russian", "sw": "Swahili",
    "ta": "Tamil", "te": "Telugu", "th": "Thai", "ur": "Urdu", "vi": "Vietnamese",
}  # fmt: skip


def written_in(text: str, language: str) -> Score:
    """Passes if no language is likelier. A failure gets this one's probability."""
    known = _detectors().get_lang_list()
    if language not in known:
        raise InputError(f"the language must be one of {', '.join(sorted(known))}; not {language!r}")
    chances = _chances(text)
    is_likeliest = max(chances, key=chances.__getitem__, default=None) == language
    demand = f"It must be entirely in {_NAMES.get(language, f'the language whose code is {language}')}."
    return share(1 if is_likeliest else chances.get(language, 0), demand)


def _chances(text: str) -> dict[str, float]:
    from langdetect import LangDetectException

    detector = _detectors().create()
    detector.append(text.lower())  # it skips words in capitals, as acronyms
    try:
        return {guess.lang: guess.prob for guess in detector.get_probabilities()}
    except LangDetectException:  # no letters
        return {}


@functools.cache
def _detectors() -> Any:
    """A factory of our own, since the seed of the library's is global."""
    try:
        from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory
    except ImportError as error:
        raise missing_extra("eval", "Telling languages apart", error) from error
    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory
