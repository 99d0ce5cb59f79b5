"""Every failure, in the shape of OpenAI's errors."""

import math
import re
from collections.abc import Mapping
from typing import Any

from starlette.responses import JSONResponse  # not by way of FastAPI, which each worker would have to load

from hybrid_icfa.errors import IcfaError, ModelError, RetryableError
from hybrid_icfa.models.protocol import well_formed

_UPSTREAM_STATUS = re.compile(r"\((\d{3}): ")
# The search has retried already. A client's own retries would each buy a whole search again.
_FINAL = {"x-should-retry": "false"}


class ApiError(Exception):
    """Ends a request with an HTTP error. `param` names the field to blame."""

    def __init__(
        self,
        message: str,
        code: str,
        *,
        status: int = 400,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(well_formed(message))
        self.code, self.status, self.param, self.headers = code, status, param, headers

    @property
    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        if self.status == 429:
            kind = self.code if self.code == "insufficient_quota" else "rate_limit_error"
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body, self.status, self.headers)


def unsupported(param: str, message: str) -> ApiError:
    return ApiError(message, "unsupported_parameter", param=param)


def internal_error() -> ApiError:
    return ApiError("The proxy failed; its log has the cause.", "internal_error", status=500, headers=_FINAL)


def upstream_status(error: ModelError) -> int | None:
    found = _UPSTREAM_STATUS.search(str(error))
    return int(found[1]) if found else None


def api_error_for(error: IcfaError, *, was_retried: bool = True) -> ApiError:
    """An upstream's complaint is a 4xx only if the client can act on it."""
    message = str(error)
    if not isinstance(error, ModelError):
        return ApiError(message, "invalid_value")
    status = upstream_status(error)
    if "quota is used up" in message:
        return ApiError(message, "insufficient_quota", status=429, headers=_FINAL)
    if status == 429:
        wait = math.ceil(getattr(error, "retry_after", None) or 1)
        return ApiError(message, "rate_limit_exceeded", status=429, headers={"retry-after": str(wait)})
    if "do not fit the model's context" in message or "has no room for the prompt" in message:
        return ApiError(message, "context_length_exceeded", param="messages")
    if status in (400, 422):
        return ApiError(message, "upstream_refused")
    headers = None if isinstance(error, RetryableError) and not was_retried else _FINAL
    if status in (504, 524) or "did not reply in time" in message or "within the budget (seconds" in message:
        return ApiError(message, "timeout", status=504, headers=headers)
    return ApiError(message, "upstream_error", status=502, headers=headers)
