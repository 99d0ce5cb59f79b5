"""Names the cause of an HTTP error, and says whether another attempt could help."""

import math
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from hybrid_icfa.errors import ModelError, RetryableError

_TOO_LONG = (
    "context_length_exceeded",
    "context length",
    "exceed_context_size",
    "maximum allowed length",
)


def is_about_the_limit(status: int, body: str, max_tokens: int) -> bool:
    """vLLM counts the requested reply against the context, and OpenAI caps it. Both quote the number."""
    quotes_limit = re.search(rf"\b{max_tokens}\b", body) is not None
    return status == 400 and quotes_limit and (_is_too_long(body) or "too large" in body)


def is_about_a_field(status: int, body: str) -> bool:
    forbids_logprobs = status == 403 and "logprobs" in body
    return forbids_logprobs or (status in (400, 422, 501) and not _is_too_long(body))


def failure(status: int, body: object, headers: Mapping[str, str], model: str) -> ModelError:
    """The message reads on from the server's address."""
    said = f"{status}: {body.get('message', body) if isinstance(body, dict) else body}"
    if status in (401, 403):
        return ModelError(f"rejected the API key; check OPENAI_API_KEY ({said})")
    if status == 404:
        return ModelError(f"has no model {model!r}, or the base URL is wrong; most end in /v1 ({said})")
    if "insufficient_quota" in str(body):
        return ModelError(f"says that the account's quota is used up ({said})")
    if _is_too_long(str(body)):
        return ModelError(f"says that the prompt and reply do not fit the model's context ({said})")
    if (status in (408, 409, 429) or status >= 500) and headers.get("x-should-retry") != "false":
        trouble = "is rate limiting requests" if status == 429 else "failed"
        # A gateway can time out on a reply that is still being generated behind it.
        return RetryableError(
            f"{trouble} ({said})", retry_after=_retry_after(headers), maybe_spent=status == 504
        )
    return ModelError(f"refused the request ({said})")


def _is_too_long(body: str) -> bool:
    return any(phrase in body.lower() for phrase in _TOO_LONG)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readings:
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0)
    return None
