import asyncio
import json
import logging
import traceback

import httpx
import pytest
from support import URL, bodies, completion, refusal

from hybrid_icfa import Budget, InputError, ModelError, OpenAIModel, focus, scorers
from hybrid_icfa.models import Meter, Request, meter
from hybrid_icfa.models.failures import Refusal

KEY = "sk-secret-0123456789"
JUDGING = {"schema": {"type": "object"}, "logprobs": True}
GARBLED = ["7", [7], [{"logprob": 0}], *([{"token": "7", "logprob": odd}] for odd in ("high", -(10**400)))]


def ask(model=None, prompt="Hi", temperature=0.5, seed=7, **wishes):
    request = Request([{"role": "user", "content": prompt}], 50, temperature, seed, **wishes)
    return asyncio.run(Meter(Budget()).complete(model or OpenAIModel("m", base_url=URL), request))


def test_a_request_holds_only_what_every_server_knows(chat):
    chat.return_value = completion("Hello")
    reply = ask(OpenAIModel("m", base_url=URL, extra_body={"top_p": 0.9}))
    assert (reply.text, reply.usage.prompt_tokens, reply.usage.completion_tokens) == ("Hello", 10, 3)
    assert bodies(chat) == [
        {
            "model": "m",
            "messages": [{"role": "user", "content": "Hi"}],
            "max_tokens": 50,
            "temperature": 0.5,
            "seed": 7,
            "top_p": 0.9,
        }
    ]


def test_extra_body_overrides_a_wish(chat):
    chat.return_value = completion()
    ask(OpenAIModel("m", base_url=URL, extra_body={"top_logprobs": 2}), logprobs=True)
    assert bodies(chat)[0]["top_logprobs"] == 2


def test_the_environment_gives_the_address_and_key(chat, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    chat.return_value = completion()
    ask(OpenAIModel("m"))
    assert chat.calls.last.request.headers["authorization"] == f"Bearer {KEY}"


def test_a_reasoning_models_dialect_is_learned_once_and_costs_no_retry(chat):
    refusals = {
        "max_tokens": refusal(400, "Unsupported: 'max_tokens'. Use 'max_completion_tokens' instead."),
        "temperature": refusal(400, "Only 1 is supported", param="temperature", code="unsupported_value"),
        "logprobs": refusal(403, "You are not allowed to request logprobs from this model"),
    }
    chat.side_effect = lambda request: next(
        (refusals[field] for field in refusals if field in json.loads(request.content)), completion()
    )
    model = OpenAIModel("m", base_url=URL, max_retries=0)
    assert "temperature" in ask(model, **JUDGING).warnings[0]
    ask(model, **JUDGING)
    assert chat.call_count == 5
    assert bodies(chat)[-1].keys() == {
        "model",
        "messages",
        "max_completion_tokens",
        "seed",
        "response_format",
    }


@pytest.mark.parametrize("guilty", [{"response_format"}, {"logprobs"}, {"response_format", "logprobs"}])
def test_a_vague_refusal_drops_the_rarer_field_that_is_to_blame(chat, guilty):
    chat.side_effect = lambda request: (
        refusal(400, "invalid request") if guilty & json.loads(request.content).keys() else completion()
    )
    ask(**JUDGING)
    assert {"response_format", "logprobs"} - bodies(chat)[-1].keys() == guilty


@pytest.mark.parametrize("has_worked", [True, False])
def test_an_unrelated_refusal_costs_no_field(chat, has_worked):
    chat.side_effect = lambda request: (
        refusal(400, "flagged by policy") if b"Rude" in request.content else completion()
    )
    model = OpenAIModel("m", base_url=URL)
    if has_worked:
        ask(model, **JUDGING)
    with pytest.raises(ModelError, match="flagged by policy"):
        ask(model, "Rude", **JUDGING)
    ask(model, **JUDGING)
    assert bodies(chat)[-1].keys() >= {"response_format", "logprobs"}


def test_a_refusal_that_quotes_the_request_costs_no_field(chat):
    chat.side_effect = lambda request: (
        refusal(422, f"bad input: {request.content}") if b"Rude" in request.content else completion()
    )
    model = OpenAIModel("m", base_url=URL)
    with pytest.raises(ModelError, match="bad input"):
        ask(model, "Rude", **JUDGING)
    assert ask(model, **JUDGING).warnings == []
    assert bodies(chat)[-1].keys() >= {"temperature", "seed", "response_format", "logprobs"}


def test_a_refused_prompt_that_names_a_working_field_does_not_cost_it(chat):
    chat.side_effect = lambda request: (
        refusal(400, "Blocked: how to seed a torrent") if b"torrent" in request.content else completion()
    )
    ask(model := OpenAIModel("m", base_url=URL))
    with pytest.raises(ModelError, match="Blocked"):
        ask(model, "how to seed a torrent")
    ask(model)
    assert "seed" in bodies(chat)[-1]


def test_one_refused_temperature_does_not_cost_the_others(chat):
    chat.side_effect = [refusal(400, "temperature must be in [0, 2]"), *[completion()] * 3]
    model = OpenAIModel("m", base_url=URL)
    for temperature in (5, 0.8, 5):
        ask(model, temperature=temperature)
    assert [body.get("temperature") for body in bodies(chat)] == [5, None, 0.8, None]


@pytest.mark.parametrize(("complaint", "tries"), [("prefill is incompatible with thinking", 1), ("oops", 3)])
def test_a_server_that_crashes_on_a_prefill_is_not_sent_another(chat, complaint, tries):
    chat.side_effect = lambda request: (
        refusal(500, complaint) if b"continue_final_message" in request.content else completion("Anew.")
    )
    model = OpenAIModel("m", base_url=URL)
    reply = ask(model, prefill="A dog")
    assert (reply.text, reply.continued, model.can_prefill) == ("Anew.", False, False)
    assert "cannot continue" in reply.warnings[0]
    ask(model, prefill="A dog")
    assert chat.call_count == tries + 2


@pytest.mark.parametrize("max_retries", [0, 3], ids=["a burst", "an outage"])
def test_a_server_that_crashes_on_everything_costs_no_field(chat, max_retries):
    chat.return_value = refusal(500)
    model = OpenAIModel("m", base_url=URL, max_retries=max_retries)
    for seed in range(4):
        with pytest.raises(ModelError, match="500"):
            ask(model, seed=seed, prefill="A dog")
    assert model.can_prefill


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (refusal(401), "API key"),
        (refusal(403, "Region not supported"), "forbids this request.*Region not supported"),
        (refusal(404, "model 'm' not found"), "no model 'm'"),
        (refusal(429, type="insufficient_quota", code="credit_balance_exhausted"), "quota"),
        (refusal(429, code="project_spend_limit_exceeded"), "quota"),
        (refusal(402), "quota"),
        (refusal(200, type="insufficient_quota"), "quota"),
        (refusal(200, code=401), "API key"),
        (refusal(200, "maximum context length is 9"), "context"),
        (refusal(200, "This model's context length is 9", code=400), "context"),
        (refusal(413), "context"),
        (refusal(400, "The input is longer than the model's context length"), "context"),
        (refusal(400, "Input length exceeds the maximum allowed length"), "context"),
        (refusal(400, code="context_length_exceeded"), "context"),
        (refusal(400, type="exceed_context_size_error"), "context"),
        (httpx.Response(400, json={"object": "error", "message": "maximum context length is 9"}), "context"),
        (refusal(500, headers={"x-should-retry": "false"}), "500"),
    ],
)
def test_a_lasting_failure_is_named_and_not_retried(chat, response, cause):
    chat.return_value = response
    with pytest.raises(ModelError, match=cause):
        ask(**JUDGING)
    assert chat.call_count == 1


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (refusal(401), "API key"),
        (refusal(429, type="insufficient_quota"), "quota"),
        (refusal(413), "context"),
        (refusal(429, headers={"retry-after": "300"}), "rate limiting"),
    ],
)
def test_a_search_that_is_turned_away_does_not_ask_again_in_its_next_round(chat, response, cause):
    chat.side_effect = [response, completion("dog")]
    model, checks = OpenAIModel("m", base_url=URL), [scorers.keywords(["dog"])]
    with pytest.raises(ModelError, match=cause):
        focus("Write.", model=model, scorers=checks)
    assert focus("Write.", model=model, scorers=checks).text == "dog"


def test_one_models_bad_key_does_not_stop_another_under_the_same_meter(chat):
    chat.side_effect = [refusal(401), completion("Hello")]
    shared, request = Meter(Budget()), Request([{"role": "user", "content": "Hi"}], 50, 0, 7)
    with pytest.raises(ModelError, match="API key"):
        asyncio.run(shared.complete(OpenAIModel("m", base_url=URL), request))
    assert asyncio.run(shared.complete(OpenAIModel("m", base_url=URL), request)).text == "Hello"


@pytest.mark.parametrize(
    "fault",
    [
        refusal(429),
        refusal(503, "Loading model"),
        httpx.Response(500, json={"error": "boom"}),
        httpx.Response(502, html="<html>"),
        httpx.Response(200, text="[" * 100_000),
        httpx.Response(200),
        httpx.Response(200, json={"error": {"message": "upstream"}}),
        httpx.Response(200, json={"choices": []}),
        httpx.Response(200, html="<html>"),
        httpx.Response(200, text="null"),
        httpx.Response(200, text='{"choices": [', headers={"content-type": "application/json"}),
        httpx.Response(200, json={"error": {"message": "upstream", "code": 503}}),
        completion(finish="abort"),
        httpx.ReadTimeout("slow"),
        httpx.ConnectError("refused"),
    ],
)
def test_a_passing_failure_is_retried(chat, fault):
    chat.side_effect = [fault, completion("Hello")]
    assert ask().text == "Hello"


def test_there_is_one_retry_layer(chat):
    chat.return_value = refusal(500, "out of memory")
    with pytest.raises(ModelError, match="out of memory"):
        ask(OpenAIModel("m", base_url=URL, max_retries=2))
    assert chat.call_count == 3


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan"}, None),
    ],
)
def test_the_servers_wait_is_read(headers, seconds):
    assert Refusal(429, {}, headers).explained("m").retry_after == seconds


def test_jitter_is_added_to_the_servers_wait(chat, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    monkeypatch.setattr(meter, "_backoff", lambda state: 0.25)
    chat.side_effect = [refusal(429, headers={"retry-after": "7"}), refusal(503), completion()]
    ask()
    assert [seconds for seconds in waits if seconds] == [7.25, 0.25]


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_secrets_stay_out_of_errors_and_logs(chat, caplog, status):
    caplog.set_level(logging.DEBUG)
    password = "hunter" + "2"
    chat.return_value = refusal(status, f"Incorrect key: {KEY} or {password}")
    model = OpenAIModel("m", base_url=URL.replace("//", f"//me:{password}@") + f"?key={KEY}", api_key=KEY)
    with pytest.raises(ModelError, match="Incorrect key") as caught:
        ask(model)
    shown = "".join(traceback.format_exception(caught.value)) + repr(model) + caplog.text
    assert "HTTP Request" in shown
    assert KEY not in shown
    assert password not in shown


@pytest.mark.parametrize(
    ("response", "text", "warning"),
    [
        (completion("<think>2?</think> 4"), "4", None),
        (completion("Use </think>.", message={"reasoning": "Tags."}), "Use </think>.", None),
        (completion("2?</think>4"), "4", None),
        (completion([{"type": "thinking"}, {"type": "text", "text": "4"}], finish=None), "4", None),
        (completion("half \ud83d"), "half ?", None),
        (completion("<think>Perhaps 15, or", finish="length"), "", "token limit"),
        (completion(None, message={"reasoning": "First,"}), "", "thinking but no answer"),
        (completion(None, message={"refusal": "I cannot."}), "", "refused: I cannot."),
        (completion("Well", finish="content_filter"), "", "content filter"),
        (completion(None, finish="tool_calls"), "", "called a tool"),
        (completion("", message={"reasoning_content": "First,"}), "", "thinking but no answer"),
        (
            completion("4", message={"reasoning": {"effort": 1}}, logprobs=[1], tokens=(-1, 10**400)),
            "4",
            None,
        ),
        (completion("4", tokens=(10, 700)), "4", "ignored the token limit"),
    ],
)
def test_odd_replies(chat, response, text, warning):
    chat.return_value = response
    reply = ask()
    assert reply.text == text
    assert [warning in given for given in reply.warnings] == ([True] if warning else [])


def test_a_query_in_the_base_url_is_sent_and_kept_secret(chat):
    chat.side_effect = lambda request: refusal(401, str(request.url))
    with pytest.raises(ModelError, match=r"/v1/chat/completions\?key=\*\*\*"):
        ask(OpenAIModel("m", base_url=f"{URL}?key={KEY}"))


def test_missing_usage_is_estimated(chat):
    chat.side_effect = [
        completion("word " * 12, tokens=None),
        completion("word", finish="length", tokens=None),
    ]
    whole, cut = ask().usage, ask().usage
    assert (whole.estimated, cut.estimated, cut.completion_tokens) == (True, True, 50)
    assert 12 <= whole.completion_tokens < 50


@pytest.mark.parametrize(("tokens", "cut_off"), [(50, True), (49, False)])
def test_with_no_finish_reason_a_reply_at_its_limit_is_cut_off(chat, tokens, cut_off):
    chat.return_value = completion(finish=None, tokens=(10, tokens))
    assert ask().cut_off is cut_off


@pytest.mark.parametrize(
    ("prompt", "warns"),
    [("word " * 18_000, True), ("word " * 3000, True), ("字" * 30_000, True), ("word " * 2048, False)],
    ids=["far too long", "too long", "without spaces", "whole"],
)
def test_a_silently_shortened_prompt_is_noticed(chat, prompt, warns):
    chat.return_value = completion(tokens=(2048, 3))
    assert ["cut the prompt" in warning for warning in ask(prompt=prompt).warnings] == [True] * warns


def test_logprobs_become_probabilities(chat):
    logprobs = {"7": 0.0, "8": -3.4e38, "9": None}
    top = [{"token": token, "logprob": logprob} for token, logprob in logprobs.items()]
    chat.return_value = completion("7", logprobs={"content": [{"token": "7", "top_logprobs": top}]})
    assert ask(logprobs=True).tokens[0].alternatives == [("7", 1.0), ("8", 0.0)]


@pytest.mark.parametrize(
    "position", [None, {}, {"token": 7}, *({"token": "7", "top_logprobs": top} for top in GARBLED)]
)
def test_garbled_logprobs_do_not_cost_the_answer(chat, position):
    chat.return_value = completion("7", logprobs={"content": [position]})
    reply = ask(logprobs=True)
    assert (reply.text, reply.tokens) == ("7", [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "OPENAI_API_KEY"),
        ({"base_url": "localhost:8000"}, "must look like"),
        ({"base_url": "http://localhost:port"}, "must look like"),
        ({"base_url": URL, "api_key": "a\nb"}, "API key"),
        ({"base_url": URL, "extra_body": {"max_tokens": 9}}, "max_tokens"),
    ],
)
def test_bad_settings_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        OpenAIModel("m", **arguments)
