import json
import socket

import openai
import pytest
from aiohttp import web
from pydantic import BaseModel

from hybrid_icfa import Budget, OpenAIModel, Strategy, scorers

DOG = {"checks": {"keywords": ["dog"]}}


class Pet(BaseModel):
    name: str
    age: int


def failure(status, message="no", headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def judging(score=5):
    def script(body):
        if "response_format" not in body:
            return f"Draft {body['seed']}."
        return json.dumps(
            {"reason": "fair", "score": score} if "logprobs" in body else {"criteria": ["Clear"]}
        )

    return script


def test_a_search_runs_until_the_checks_pass_and_bills_all_of_it(start):
    proxy = start(["A cat.", "A small bird.", "A dog."])
    reply = proxy.chat(icfa=DOG)
    openai.types.chat.ChatCompletion.model_validate(reply.to_dict())
    assert (reply.model, reply.choices[0].message.content) == ("served", "A dog.")
    assert reply.usage.completion_tokens == proxy.upstream.completion_tokens == 7
    assert reply.usage.total_tokens == proxy.upstream.prompt_tokens + 7
    assert reply.icfa == {
        "focused": True,
        "passed": True,
        "answer": None,
        "stop_reason": "passed",
        "checks": {"keywords": True},
        "candidates": 3,
        "requests": 3,
        "usage_estimated": False,
        "warnings": [],
    }
    assert {body["model"] for body in proxy.upstream.bodies} == {"served"}
    assert proxy.upstream.keys == {"Bearer sk-of-the-upstream"}


def test_with_no_pass_the_closest_comes_back_and_each_check_reports(start):
    checks = {
        "keywords": ["dog"],
        "forbidden": ["cat"],
        "max_words": 9,
        "length": {"at_least": 2, "unit": "lines"},
        "regex": {"pattern": "^A", "requirement": "Begin with A."},
        "arithmetic": True,
    }
    proxy = start(["A cat says 1 + 1 = 3."])
    report = proxy.chat(icfa={"checks": checks, "budget": {"candidates": 1}}).icfa
    assert (report["passed"], report["checks"].keys()) == (False, checks.keys())
    assert [name for name, passed in report["checks"].items() if passed] == ["max_words", "regex"]
    assert "Begin with A." in proxy.upstream.bodies[0]["messages"][0]["content"]


def test_a_vote(start):
    reply = start(["It is 7.", *["So 12."] * 9]).chat(icfa={"answer": "number"})
    assert (reply.choices[0].message.content, reply.icfa["answer"]) == ("So 12.", 12)


@pytest.mark.parametrize(
    ("score", "settings", "fields", "candidates", "requests"),
    [
        (5, {}, {}, 4, 9),
        (10, {}, {}, 2, 5),
        (5, {}, {"temperature": 0}, 1, 1),
        (5, {"unchecked_candidates": 1}, {}, 1, 1),
        (5, {}, {"icfa": {"strategy": "direct"}}, 1, 1),
        (5, {"budget": Budget(candidates=3)}, {"temperature": 0, "icfa": {"criteria": ["Fun"]}}, 3, 6),
        (5, {}, {"icfa": {"budget": {"candidates": 6}}}, 6, 13),
    ],
)
def test_what_a_request_with_no_check_costs(start, score, settings, fields, candidates, requests):
    report = start(judging(score), **settings).chat(**fields).icfa
    assert (report["passed"], report["candidates"], report["requests"]) == (None, candidates, requests)


@pytest.mark.parametrize("fields", [{}, {"temperature": 0}])
def test_a_long_answer_comes_whole(start, fields):
    choice = start(["word " * 1500]).chat(**fields).choices[0]
    assert (len(choice.message.content.split()), choice.finish_reason) == (1500, "stop")


def test_the_clients_settings_bind_the_writing_but_not_the_judge(start):
    proxy = start(judging())
    proxy.chat(max_completion_tokens=3, temperature=0.3, stop=["\n"], top_p=0.9, user="u", extra={"top_k": 5})
    wanted = {"max_tokens": 3, "temperature": 0.3, "stop": ["\n"], "top_p": 0.9, "top_k": 5, "user": "u"}
    judged = [body for body in proxy.upstream.bodies if "response_format" in body]
    assert sum(wanted.items() <= body.items() for body in proxy.upstream.bodies) == 4
    assert len(judged) == 5
    assert all(body["max_tokens"] > 100 and body["user"] == "u" and "stop" not in body for body in judged)
    proxy.chat(temperature=0)
    assert not {"stop", "user"} & proxy.upstream.bodies[-1].keys()


def test_a_cut_off_answer_says_so(start):
    choice = start(["A dog runs far."]).chat(max_tokens=2, temperature=0).choices[0]
    assert (choice.message.content, choice.finish_reason) == ("A dog", "length")


@pytest.mark.parametrize(
    ("message", "finish_reason"),
    [
        ({"content": None, "refusal": "I cannot."}, "stop"),
        ({"content": ""}, "content_filter"),
        ({"content": "", "reasoning_content": "Hm"}, "length"),
        ({"content": ""}, "stop"),
    ],
)
def test_a_model_that_gives_no_answer_is_no_error(start, message, finish_reason):
    usage = {"prompt_tokens": 3, "completion_tokens": 2}
    proxy = start([{"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage}])
    reply = proxy.chat(icfa=DOG, max_tokens=2)
    (choice,), refusal = reply.choices, message.get("refusal")
    assert (choice.message.content, choice.message.refusal) == (message["content"], refusal)
    assert (choice.finish_reason, reply.icfa["passed"]) == (finish_reason, False)
    assert reply.usage.total_tokens == 5 * len(proxy.upstream.bodies)
    assert list(proxy.chat(max_tokens=2, stream=True))[1].choices[0].delta.refusal == refusal

    with proxy.client.responses.stream(model="m", input="Write.", max_output_tokens=2) as stream:
        response = list(stream)[-1].response
    assert getattr(response.output[0].content[0], "refusal", None) == refusal
    assert response.status == ("completed" if finish_reason == "stop" else "incomplete")


def test_nor_is_it_under_prompted_single(start):
    refused = {"choices": [{"message": {"refusal": "I cannot."}}]}
    proxy = start(["", refused, '{"drafts": [], "final": ""}'])
    for refusal in (None, "I cannot.", None):
        reply = proxy.chat(icfa={"strategy": "prompted_single"})
        assert (reply.icfa["stop_reason"], reply.choices[0].message.refusal) == ("no_answer", refusal)


def test_the_operators_broken_scorer_is_not_the_clients_fault(start, caplog):
    def broken(text):
        raise OSError("no rules.db")

    reply = start(scorers=[broken]).post(icfa={"budget": {"candidates": 1}})
    assert (reply.status_code, reply.headers["x-should-retry"]) == (500, "false")
    assert "rules.db" not in reply.text
    assert "broken failed on every candidate: OSError: no rules.db" in caplog.text


def test_what_a_strategy_leaves_unused_is_named(start):
    proxy = start()
    report = proxy.chat(icfa={"strategy": "direct", "criteria": ["Fun"]}).icfa
    assert report["warnings"] == ["direct does not act on criteria."]
    report = proxy.chat(icfa={"strategy": "prompted_single"}, top_p=0.5, max_tokens=9).icfa
    assert report["warnings"][:2] == [
        f"prompted_single does not act on {x}." for x in ("top_p", "the token limit")
    ]


@pytest.mark.parametrize("fields", [{}, {"max_tokens": 50}])
def test_a_lost_reply_is_asked_for_again(start, fields):
    replies = iter([failure(504), "A dog."])
    assert start(lambda _: next(replies)).chat(temperature=0, **fields).icfa["requests"] == 2


def test_what_the_upstream_refuses_is_learned_once(start):
    proxy = start(
        lambda body: (
            failure(400, "Use max_completion_tokens, not max_tokens") if "max_tokens" in body else "A dog."
        )
    )
    assert [proxy.chat(icfa=DOG, top_p=0.5).icfa["requests"] for _ in range(2)] == [2, 1]


def test_a_seed_repeats_the_search(start):
    proxy = start(lambda body: f"Dog {body['seed']}")
    first, again, other = (proxy.chat(icfa=DOG, seed=s).choices[0].message.content for s in (-1, -1, 2))
    assert first == again != other


def test_a_conversation_reaches_the_upstream(start):
    proxy = start()
    earlier = proxy.chat(icfa=DOG).choices[0].message.model_dump() | {"reasoning_content": "Hm."}
    refused = {"role": "assistant", "content": None, "refusal": "No."}
    parts = [{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}]
    messages = [{"role": "developer", "content": "Be brief."}, earlier, refused]
    messages.append({"role": "user", "content": parts})
    assert proxy.chat(messages, temperature=0, tools=[], n=1, stop=None).icfa["focused"]
    assert proxy.upstream.bodies[-1]["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": "A dog."},
        {"role": "assistant", "content": "No."},
        {"role": "user", "content": "One.\nTwo."},
    ]


def test_a_schema_becomes_a_check_and_the_json_comes_bare(start):
    proxy = start(["Rex.", 'Sure:\n```json\n{"name": "Réx", "age": 3}\n```'])
    messages = [{"role": "user", "content": "A pet."}]
    reply = proxy.client.chat.completions.parse(model="m", messages=messages, response_format=Pet)
    assert (reply.choices[0].message.parsed, reply.icfa["passed"]) == (Pet(name="Réx", age=3), True)
    assert [body["response_format"]["json_schema"]["name"] for body in proxy.upstream.bodies] == ["Pet"] * 2


def test_a_wrong_field_is_asked_for_alone_on_the_clients_terms(start):
    proxy = start(['Sure:\n```json\n{"name": "Rex", "age": "old"}\n```', '```json\n{"age": 3}\n```'])
    messages = [{"role": "user", "content": "A pet."}]
    reply = proxy.client.chat.completions.parse(
        model="m", messages=messages, response_format=Pet, top_p=0.5, max_tokens=40
    )
    assert (reply.choices[0].message.content, reply.icfa["passed"]) == ('{"name": "Rex", "age": 3}', True)
    whole, part = proxy.upstream.bodies
    assert list(whole["response_format"]["json_schema"]["schema"]["properties"]) == ["name", "age"]
    assert list(part["response_format"]["json_schema"]["schema"]["properties"]) == ["age"]
    assert (part["top_p"], part["max_tokens"]) == (0.5, 40)


def test_the_judge_of_formatted_replies_keeps_its_own_schema(start):
    def script(body):
        is_writing = body["response_format"] == {"type": "json_object"}
        assert ("stop" in body) is is_writing
        return json.dumps({"draft": body["seed"]}) if is_writing else judging()(body)

    proxy = start(script)
    reply = proxy.chat(response_format={"type": "json_object"}, stop=["!"], icfa={"criteria": ["Clear"]})
    assert "draft" in json.loads(reply.choices[0].message.content)
    assert any("logprobs" in body and "stop" not in body for body in proxy.upstream.bodies)


def test_an_operators_schema_is_written_on_the_clients_terms(start):
    proxy = start(["[1]"], scorers=[scorers.json_schema({"type": "array"})])
    assert proxy.chat(top_p=0.5).icfa["passed"]
    assert proxy.upstream.bodies[0].keys() >= {"response_format", "top_p"}


def test_a_format_that_crashes_the_upstream_is_left_to_the_check(start):
    proxy = start(lambda body: failure(500) if "response_format" in body else "{}")
    assert proxy.chat(response_format={"type": "json_object"}, temperature=0).icfa["passed"]


def test_bare_json_keeps_its_digits(start):
    written = '{"price": 1.10, "pi": 3.14159265358979323846, "far": 1e999}'
    reply = start([f"```json\n{written}\n```"]).chat(response_format={"type": "json_object"})
    assert (reply.choices[0].message.content, reply.icfa["passed"]) == (written, True)


def test_other_checks_see_only_the_json_that_the_client_gets(start):
    proxy = start(['A dog: {"pet": "cat"}', '["dog"]', '{"pet": "dog"}'])
    reply = proxy.chat(icfa=DOG, response_format={"type": "json_object"})
    assert reply.choices[0].message.content == '{"pet": "dog"}'
    proxy.upstream.script = lambda _: '"{}"'
    assert proxy.chat(response_format={"type": "json_object"}).choices[0].message.content == "{}"


def test_a_refused_format_is_left_to_the_check_and_binds_no_other_client(start):
    complaint = "Invalid schema: 'temperature' must be required"
    proxy = start(lambda body: failure(400, complaint) if "response_format" in body else "{}")
    report = proxy.chat(response_format={"type": "json_object"}).icfa
    assert report["passed"]
    assert any("refused response_format" in warning for warning in report["warnings"])
    proxy.chat(temperature=0)
    assert proxy.upstream.bodies[-1]["temperature"] == 0


@pytest.mark.parametrize("include_usage", [True, False])
def test_a_stream_sends_the_chosen_answer(start, include_usage):
    text = "A dog.\n\ndata: [DONE]\u2028!"
    proxy = start(["A cat.", text])
    chunks = list(proxy.chat(icfa=DOG, stream=True, stream_options={"include_usage": include_usage}))
    if include_usage:
        last = chunks.pop()
        assert (last.choices, last.usage.completion_tokens) == ([], proxy.upstream.completion_tokens)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text
    assert (chunks[-1].choices[0].finish_reason, chunks[-1].icfa["passed"]) == ("stop", True)
    assert not any(chunk.usage for chunk in chunks)


def test_the_operators_budget_is_a_ceiling(start):
    proxy = start(lambda body: f"Cat {body['seed']}.", budget=Budget(candidates=5, tokens=1000))
    report = proxy.chat(icfa=DOG | {"budget": {"candidates": 999}}).icfa
    assert (report["candidates"], len(proxy.upstream.bodies)) == (5, 5)
    assert "lowered to the proxy's cap of 5" in report["warnings"][0]
    assert proxy.chat(icfa=DOG | {"budget": {"requests": 99}}).icfa["candidates"] == 5
    assert proxy.chat(icfa=DOG | {"budget": {"tokens": 4}}).usage.completion_tokens <= 4
    proxy.chat(max_tokens=10**6, temperature=0)
    assert max(body["max_tokens"] for body in proxy.upstream.bodies) <= 1000


def test_the_operators_scorers_and_strategy_need_nothing_of_the_client(start):
    proxy = start(["A cat.", "A dog."], scorers=[lambda text: "dog" in text], strategy=Strategy("best_of_n"))
    assert proxy.chat().choices[0].message.content == "A dog."
    assert [body["messages"] for body in proxy.upstream.bodies] == [
        [{"role": "user", "content": "Write."}]
    ] * 2


def test_bad_requests_are_named_and_cost_nothing(start):
    proxy = start()
    image = [{"type": "image_url", "image_url": {"url": f"{proxy.upstream.url}/image.png"}}]
    cases = [
        ({"messages": None}, "missing_required_parameter", "messages"),
        ({"messages": []}, "invalid_value", "messages"),
        ({"messages": [{"role": "user", "content": " "}]}, "invalid_value", None),
        ({"messages": [{"role": "king", "content": "Hi"}]}, "invalid_value", "messages.0.role"),
        (
            {"messages": [{"role": "user", "content": image}]},
            "invalid_value",
            "messages.0.content.0.image_url.url",
        ),
        (
            {"messages": [{"role": "user", "content": "Hi", "images": ["cat.png"]}]},
            "unknown_parameter",
            "messages.0.images",
        ),
        ({"temperature": 3}, "invalid_value", "temperature"),
        ({"max_tokens": "9"}, "invalid_value", "max_tokens"),
        ({"api_base": proxy.upstream.url}, "unknown_parameter", "api_base"),
        (
            {"chat_template_kwargs": {"chat_template": "x"}},
            "invalid_value",
            "chat_template_kwargs.chat_template",
        ),
        ({"tools": [{"type": "mcp"}]}, "invalid_value", "tools.0.type"),
        (
            {"response_format": {"type": "json_schema"}},
            "missing_required_parameter",
            "response_format.json_schema",
        ),
        ({"stop": "\n", "icfa": {"strategy": "cot"}}, "unsupported_parameter", "stop"),
        ({"icfa": {"strategy": "magic"}}, "invalid_value", None),
        ({"icfa": {"templates": "."}}, "unknown_parameter", "icfa.templates"),
        ({"icfa": {"checks": {"command": ["true"]}}}, "unknown_parameter", "icfa.checks.command"),
        ({"icfa": {"checks": {"keywords": "dog"}}}, "invalid_value", "icfa.checks.keywords"),
        ({"icfa": {"checks": {"keywords": []}}}, "invalid_value", None),
        ({"icfa": {"checks": {"forbidden": ["- " * 30]}}}, "invalid_value", "icfa.checks.forbidden.0"),
        ({"icfa": {"budget": {"tokens": 0}}}, "invalid_value", "icfa.budget.tokens"),
    ]
    for fields, code, param in cases:
        assert proxy.refusal(**fields) == (400, code, param)
    for body in (b"", b"[]", b"{", b"\xff", b'{"temperature": NaN}', b'{"user": "\\ud800"}', b"[" * 10**5):
        headers = {"content-type": "application/json"}
        response = proxy.http.post(f"{proxy.url}/chat/completions", content=body, headers=headers)
        assert (response.status_code, response.json()["error"]["code"]) == (400, "invalid_json")
    assert proxy.upstream.bodies == []


@pytest.mark.parametrize("fields", [{"icfa": DOG}, {"icfa": DOG, "stream": True}, {"n": 2, "stream": True}])
def test_upstream_failures_have_openais_shape_and_hold_no_secret(start, fields, caplog):
    proxy = start()
    said = "sk-of-the-upstream is to blame"
    cases = [
        (lambda: failure(401, "Incorrect API key: sk-of-****ream"), 502, "upstream_error"),
        (lambda: failure(404, said), 502, "upstream_error"),
        (lambda: failure(500, said), 502, "upstream_error"),
        (lambda: failure(504, said), 504, "timeout"),
        (lambda: failure(400, said), 400, "upstream_refused"),
        (lambda: failure(400, code="context_length_exceeded"), 400, "context_length_exceeded"),
        (lambda: failure(429, type="insufficient_quota"), 429, "insufficient_quota"),
        (lambda: failure(429, said, {"retry-after": "300"}), 429, "rate_limit_exceeded"),
        (lambda: web.Response(text=f"<html>{said}"), 502, "upstream_error"),
    ]
    for reply, status, code in cases:
        proxy.upstream.script = lambda _, reply=reply: reply()
        response = proxy.post(**fields)
        assert (response.status_code, response.json()["error"]["code"]) == (status, code)
        assert "sk-of" not in response.text + caplog.text
        assert proxy.upstream.url not in response.text
        assert response.headers.get("retry-after") == ("300" if code == "rate_limit_exceeded" else None)
    assert response.headers["x-should-retry"] == "false"
    proxy.upstream.script = lambda _: failure(503)
    assert proxy.post(**fields).headers.get("x-should-retry") == ("false" if "icfa" in fields else None)


def test_an_upstream_that_is_down(start):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        proxy = start(model_class=lambda name, **_: OpenAIModel(name, base_url=url))
        with pytest.raises(openai.InternalServerError, match="The upstream cannot be reached"):
            proxy.chat()
