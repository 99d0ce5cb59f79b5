import asyncio
import pickle

from support import URL, bodies, completion, refusal

from hybrid_icfa import Budget, OpenAIModel
from hybrid_icfa.models import Meter, Request
from hybrid_icfa.models.dialect import Dialect
from hybrid_icfa.models.losses import Losses
from hybrid_icfa.models.remote import dialect_of, endpoint_of, with_extra_body

KEY = "sk-secret-0123456789"


def ask(model):
    return asyncio.run(
        Meter(Budget()).complete(model, Request([{"role": "user", "content": "Hi"}], 50, 0, 7))
    )


def test_an_endpoint_prints_no_secret():
    model = OpenAIModel("m", base_url=URL.replace("//", f"//me:{KEY}@") + f"?key={KEY}", api_key=KEY)
    assert KEY not in repr(endpoint_of(model))


def test_a_twin_shares_the_endpoint_and_learns_apart(chat):
    chat.side_effect = [refusal(400, "seed is not supported"), completion(), completion()]
    model = OpenAIModel("m", base_url=URL)
    twin = with_extra_body(model, {"top_p": 0.5})
    ask(twin)
    ask(model)
    assert endpoint_of(twin) is endpoint_of(model)
    assert (dialect_of(twin).refused, dialect_of(model).refused) == ({"seed"}, set())
    assert [body.get("top_p") for body in bodies(chat)] == [0.5, 0.5, None]


def test_a_model_pickled_before_there_were_endpoints_still_answers(chat):
    old = object.__new__(OpenAIModel)
    vars(old).update(name="m", max_retries=3, _extra_body={}, _dialect=Dialect(), _losses=Losses())
    vars(old).update(_base_url=f"{URL}?a=b", _address=URL, _query={"a": "b"}, _api_key=KEY)
    vars(old).update(_timeout=9.0, _connections={})
    chat.return_value = completion("Hello")
    assert ask(pickle.loads(pickle.dumps(old))).text == "Hello"
    request = chat.calls.last.request
    assert (request.url.query, request.headers["authorization"]) == (b"a=b", f"Bearer {KEY}")
