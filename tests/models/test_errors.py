import asyncio
import copy
import pickle

import httpx
import pytest
from support import URL, refusal

from hybrid_icfa import Budget, MockModel, ModelError, OpenAIModel, focus
from hybrid_icfa.errors import LimitTooHigh, ModelTimeout, RequestTimeout, RetryableError, root_cause
from hybrid_icfa.models import Meter, Request
from hybrid_icfa.models.failures import AccessDenied, PromptTooLong, QuotaExceeded

COPIES = pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda error: pickle.loads(pickle.dumps(error))]
)


def failure(budget, max_retries):
    model = OpenAIModel("m", base_url=URL, max_retries=max_retries)
    with pytest.raises(ModelError) as caught:
        asyncio.run(Meter(budget).complete(model, Request([{"role": "user", "content": "Hi"}], 50, 0, 7)))
    return caught.value


@COPIES
@pytest.mark.parametrize(
    ("fault", "kind", "status"),
    [
        (refusal(401), AccessDenied, 401),
        (refusal(402), QuotaExceeded, 402),
        (refusal(200, code=402), QuotaExceeded, 402),
        (refusal(404), ModelError, 404),
        (refusal(413), PromptTooLong, 413),
        (refusal(400, "50 is too large"), LimitTooHigh, 400),
        (refusal(503), RetryableError, 503),
        (httpx.ReadTimeout("slow"), RequestTimeout, None),
        (httpx.ConnectTimeout("slow"), RetryableError, None),
    ],
)
def test_a_failure_has_a_type_and_a_status_that_survive_a_copy(chat, copied, fault, kind, status):
    chat.side_effect = [fault]
    error = failure(Budget(), max_retries=0)
    again = copied(error)
    assert (type(again), again.status, str(again), vars(again)) == (kind, status, str(error), vars(error))


@COPIES
def test_with_no_room_to_retry_the_error_is_final_and_keeps_its_cause(chat, copied):
    chat.return_value = refusal(429, headers={"retry-after-ms": "2"})
    error = copied(failure(Budget(requests=1), max_retries=3))
    cause = root_cause(error)
    assert (type(error), error.status) == (ModelError, 429)
    assert (type(cause), cause.retry_after) == (RetryableError, 0.002)
    assert str(error) == f"{cause}; the budget left no room to retry"


def test_no_answer_is_a_timeout_only_if_the_seconds_ran_out():
    async def silent(_):
        await asyncio.Event().wait()

    with pytest.raises(ModelTimeout, match=r"^the model gave no answer within the budget \(seconds: 0.05\)"):
        focus("Hi", model=MockModel(silent), scorers=[bool], budget=Budget(seconds=0.05))
    with pytest.raises(ModelError, match="gave no answer") as caught:
        focus("Hi", model=MockModel(""), scorers=[bool], budget=Budget(requests=1))
    assert type(caught.value) is ModelError


def test_a_users_subclass_keeps_its_own_status():
    class Own(ModelError):
        def __init__(self, status):
            self.status = status
            super().__init__("no", status)

    assert Own(418).status == 418
