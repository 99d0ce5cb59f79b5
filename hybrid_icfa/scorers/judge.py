"""The model as a scorer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hybrid_icfa.errors import InputError, is_listing
from hybrid_icfa.models import Model
from hybrid_icfa.models.protocol import require_model


@dataclass(frozen=True)
class Judge:
    """Says who judges and by what. The search makes the requests, so that they count in its budget."""

    criteria: tuple[str, ...] = ()
    model: Model | None = None
    name: str = "self_score"


def self_score(
    criteria: str | Iterable[str] | None = None, model: Model | None = None, *, name: str = "self_score"
) -> Judge:
    """A model scores each candidate from 0 to 10, and gives a reason.

    Args:
        criteria: What makes an answer good. By default the model states its own.
        model: The judge. By default it is the model that writes the candidates.
        name: What results and calibrations call it, which tells several judges apart.
    """
    given = () if criteria is None else criteria
    listed: list[Any] = list(given) if is_listing(given) else [given]
    if not all(isinstance(criterion, str) and criterion.strip() for criterion in listed):
        raise InputError(f"criteria must be a text or a list of texts, none of them empty, not {criteria!r}")
    if model is not None:
        require_model("the judge", model)
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"a judge's name must be text, not {name!r}")
    return Judge(tuple(dict.fromkeys(listed)), model, name)
