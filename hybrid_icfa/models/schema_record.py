"""Which schemas an endpoint takes. One that fails says little about the next, so each has its own record."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

from hybrid_icfa.models.formats import Json, is_object, response_format
from hybrid_icfa.models.grammars import for_llama_cpp
from hybrid_icfa.models.protocol import Request

_OBJECT = re.compile(r"\bobject\b(?!': )")  # and not the key of an error's body
_KEPT = 64
_MOST_CRASHES = 2
_MOST_FAILED = 3  # different schemas of a kind that has never worked


class Offer(NamedTuple):
    """A request's schema as it would be sent. A server may take one `kind`, and not another."""

    format: Json
    digest: bytes
    kind: str
    seed: int

    @classmethod
    def of(cls, wanted: Json, request: Request) -> Self:
        kind = "judge" if request.judging else "strict" if "strict" in wanted["json_schema"] else "loose"
        return cls(wanted, hashlib.sha256(json.dumps(wanted).encode()).digest(), kind, request.seed)


class _Failure(NamedTuple):
    digest: bytes
    kind: str
    seed: int
    is_refusal: bool


@dataclass(frozen=True)
class SchemaRecord:
    wants_object: bool = False
    taken: tuple[bytes, ...] = ()
    kinds_taken: frozenset[str] = frozenset()
    failures: tuple[_Failure, ...] = ()

    def offer(self, request: Request, *, is_llama_cpp: bool) -> Offer | None:
        if not request.schema:
            return None
        try:
            source = json.dumps(request.schema, default=dict)
            wanted = _format(source, self.wants_object, is_llama_cpp)
        except (TypeError, ValueError, AttributeError, RecursionError):  # no schema that a server could read
            return None
        return Offer.of(wanted, request)

    def is_proven(self, offer: Offer) -> bool:
        return offer.digest in self.taken

    def bars(self, offer: Offer) -> bool:
        own = [failure for failure in self.failures if failure.digest == offer.digest]
        if any(failure.seed == offer.seed for failure in own):  # this very request is being tried again
            return True
        if not self.is_proven(offer) and (len(own) >= _MOST_CRASHES or any(f.is_refusal for f in own)):
            return True
        alike = {failure.digest for failure in self.failures if failure.kind == offer.kind}
        return offer.kind not in self.kinds_taken and len(alike) >= _MOST_FAILED

    def after_success(self, offer: Offer) -> "SchemaRecord":
        taken = tuple(dict.fromkeys((offer.digest, *self.taken)))[:_KEPT]
        failures = tuple(failure for failure in self.failures if failure.digest != offer.digest)
        return replace(self, taken=taken, kinds_taken=self.kinds_taken | {offer.kind}, failures=failures)

    def after_failure(self, offer: Offer, complaint: str, *, is_refusal: bool) -> "SchemaRecord":
        is_about_the_root = _OBJECT.search(complaint) and not is_object(offer.format["json_schema"]["schema"])
        failure = _Failure(offer.digest, offer.kind, offer.seed, is_refusal)
        failures = tuple(dict.fromkeys((failure, *self.failures)))[:_KEPT]
        return replace(self, failures=failures, wants_object=self.wants_object or bool(is_about_the_root))

    def acquitting(self, offer: Offer) -> "SchemaRecord":
        """The request failed without its schema too."""
        others = (f for f in self.failures if (f.digest, f.seed) != (offer.digest, offer.seed))
        return replace(self, failures=tuple(others))


@lru_cache(maxsize=_KEPT)
def _format(source: str, wants_object: bool, is_llama_cpp: bool) -> Json:
    schema = json.loads(source)
    return response_format(for_llama_cpp(schema) if is_llama_cpp else schema, wants_object=wants_object)
