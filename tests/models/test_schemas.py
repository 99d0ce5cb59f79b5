import asyncio
import json
import re
from typing import Annotated, Literal

import jsonschema
import pytest
from chat_server import completion, serving
from pydantic import BaseModel, Field, TypeAdapter

from hybrid_icfa import Budget, ModelError
from hybrid_icfa.models import Meter, Request
from hybrid_icfa.models.formats import response_format
from hybrid_icfa.models.grammars import for_llama_cpp
from hybrid_icfa.prompting.replies import CRITERIA_SCHEMA, protocol_schema, verdict_schema

TEXT = {"type": "string"}


class Cat(BaseModel):
    kind: Literal["cat"]
    default: str | None


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str] = []


class Home(BaseModel):
    zip: str = Field(pattern=r"^\d{5}$", examples=["12345"])
    cat: Cat = Field(description="The oldest")


class Tree(BaseModel):
    size: int
    branches: list["Tree"]


def holding(schema, **more):
    return {"type": "object", "properties": {"a": schema}, "required": ["a"], **more}


def pinned(value):
    return holding(TEXT | {"enum": [value]})


def spelled(schema):
    return response_format(schema, wants_object=False)["json_schema"]


def fits(value, schema):
    return jsonschema.Draft202012Validator(schema).is_valid(value)


def ask(model, schema, seed=0, requests=None, **wishes):
    request = Request([{"role": "user", "content": "Hi"}], 50, 0, seed, schema, **wishes)
    return asyncio.run(Meter(Budget(requests=requests)).complete(model, request))


def sent(bodies):
    return ["response_format" in body for body in bodies]


@pytest.mark.parametrize("schema", [CRITERIA_SCHEMA, verdict_schema(3), protocol_schema(2)])
def test_a_judges_schema_goes_as_it_is(schema):
    assert spelled(schema) == {"name": "reply", "strict": True, "schema": schema}


def test_a_pydantic_model_is_closed_for_strict_mode_and_keeps_its_order():
    before = json.dumps(schema := Home.model_json_schema())
    strict = spelled(schema)
    home, cat = strict["schema"], strict["schema"]["$defs"]["Cat"]
    assert (strict["strict"], home["additionalProperties"], cat["additionalProperties"]) == (
        True,
        False,
        False,
    )
    assert (list(home["properties"]), list(cat["properties"])) == (["zip", "cat"], ["kind", "default"])
    assert home["properties"]["zip"] == {"pattern": r"^\d{5}$", "title": "Zip", "type": "string"}
    assert home["properties"]["cat"] == {"anyOf": [{"$ref": "#/$defs/Cat"}], "description": "The oldest"}
    assert json.dumps(schema) == before


def test_a_recursive_model_gets_an_object_for_its_root():
    strict = spelled(Tree.model_json_schema())
    assert (strict["strict"], strict["schema"]["type"]) == (True, "object")


LOOSE = [
    (Dog.model_json_schema(), {"kind": "dog"}),
    ({"type": "object"}, {"any": 1}),
    ({"type": "object", "required": ["city"]}, {"city": 1, "more": 2}),
    (holding(TEXT, required=["a", "b"]), {"a": "", "b": 1}),
    (holding(TEXT, additionalProperties=True), {"a": "", "b": 1}),
    (holding(TEXT, minProperties=2), {"a": "", "b": 1}),
    (holding(TEXT, patternProperties={"^b": TEXT}), {"a": "", "b": ""}),
    (holding(TEXT, anyOf=[{"properties": {"b": TEXT}, "required": ["b"]}]), {"a": "", "b": ""}),
    ({"allOf": [holding(TEXT), {"properties": {"b": TEXT}}]}, {"a": "", "b": ""}),
    (holding({"allOf": [{"type": "integer"}, {"minimum": 1}]}), {"a": 1}),
    (holding(TypeAdapter(dict[str, int]).json_schema()), {"a": {"b": 1}}),
    (holding(TypeAdapter(tuple[int, str]).json_schema()), {"a": [1, ""]}),
    (holding({"type": "array", "prefixItems": [TEXT]}), {"a": ["", 1]}),
    (holding(TypeAdapter(set[int]).json_schema()), {"a": [1]}),
    (holding({}), {"a": ""}),
    (holding(True), {"a": 1}),
    (holding(TEXT | {"format": "uri"}), {"a": "a:b"}),
    (holding(TEXT | {"pattern": "^(?!x)"}), {"a": "y"}),
    (pinned('a "quote"'), {"a": 'a "quote"'}),
    (TypeAdapter(list[Cat]).json_schema(), [{"kind": "cat", "default": None}]),
    (TypeAdapter(Annotated[Cat | Dog, Field(discriminator="kind")]).json_schema(), {"kind": "dog"}),
    ({"type": "integer", "exclusiveMinimum": 0.5, "exclusiveMaximum": 2}, 1),
]


@pytest.mark.parametrize(("schema", "value"), LOOSE)
def test_a_schema_outside_the_strict_rules_is_sent_loose_and_loses_no_value(schema, value):
    loose = spelled(schema)
    assert "strict" not in loose
    assert all(fits(value, each) for each in (schema, loose["schema"], for_llama_cpp(schema)))
    assert fits(None, loose["schema"]) is fits(None, schema)


@pytest.mark.parametrize(
    ("field", "kept"),
    [
        ({"pattern": r"^[A-Z]{2}\-\d{3,}(\.[\d\-x]+)?$"}, {"pattern": r"^[A-Z]{2}-[0-9]{3,}(\.[0-9x-]+)?$"}),
        ({"pattern": "^(?:ab|c)$"}, {"pattern": "^(?:ab|c)$"}),
        *(
            ({"pattern": pattern, "maxLength": 9}, {"maxLength": 9})
            for pattern in (r"^\w+$", "^.+$", "^[^ ]$", "^[ -~]$", "a", "^a|b$", "^((a{0,60}){0,60}){0,60}$")
        ),
        ({"format": "date"}, {"format": "date"}),
        ({"format": "uri", "minLength": 3000, "maxLength": 10**5}, {}),
        ({"minLength": 5, "maxLength": 1}, {}),
    ],
)
def test_llama_cpp_gets_only_what_its_grammar_can_take(field, kept):
    assert for_llama_cpp(TEXT | field) == TEXT | kept


def test_references_reach_llama_cpp_written_out_and_bounded():
    tree = {"size": 1, "branches": []}
    for _ in range(6):
        tree = {"size": 1, "branches": [tree]}
    reduced = for_llama_cpp(Tree.model_json_schema())
    assert fits(tree, reduced)
    assert not fits({"size": 1, "branches": [{"size": "big", "branches": []}]}, reduced)
    doubling = {f"d{n}": holding({"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2}) for n in range(40)}
    for schema in ({"$defs": doubling, "$ref": "#/$defs/d0"}, {"anyOf": [{"$ref": "#"}] * 50}):
        assert "$ref" not in (text := json.dumps(for_llama_cpp(schema)))
        assert len(text) < 100_000


def test_a_server_that_proves_to_be_llama_cpp_gets_the_reduced_schema():
    with serving(lambda body: completion("{}") | {"timings": {}}, bodies := []) as model:
        for _ in range(2):
            ask(model, holding(TEXT | {"pattern": "^.+$"}))
    assert ["pattern" in json.dumps(body) for body in bodies] == [True, False]


FAILURES = [(400, "Invalid schema for response_format"), (400, "no"), (500, "bad grammar"), (500, "oops")]


@pytest.mark.parametrize("failure", FAILURES, ids=str)
def test_one_failing_schema_costs_no_answer_and_no_other_schema(failure):
    with serving(lambda body: failure if "bad" in str(body) else completion("{}"), bodies := []) as model:
        model.max_retries = 0
        assert [ask(model, pinned("bad"), seed, logprobs=True).text for seed in range(2)] == ["{}"] * 2
        bodies.clear()
        for schema in (pinned("bad"), pinned("good"), verdict_schema(1)):
            ask(model, schema, seed=9, requests=1, logprobs=True)
    assert sent(bodies) == [False, True, True]
    assert "logprobs" in bodies[-1]


@pytest.mark.parametrize("failure", FAILURES, ids=str)
def test_a_server_that_fails_on_every_schema_is_learned_but_judges_try_their_own(failure):
    with serving(
        lambda body: failure if "response_format" in body else completion("{}"), bodies := []
    ) as model:
        for seed in range(5):
            ask(model, pinned(str(seed)), seed, requests=1 if seed > 2 else None)
        ask(model, verdict_schema(1), judging=True)
    assert sent(bodies) == [True, False] * 3 + [False] * 2 + [True, False]


def test_a_server_that_has_taken_a_schema_is_offered_each_new_one():
    with serving(lambda body: FAILURES[0] if "bad" in str(body) else completion("{}"), bodies := []) as model:
        for seed, value in enumerate(["good", *(f"bad {n}" for n in range(5)), "fine"]):
            ask(model, pinned(value), seed)
    assert sent(bodies)[-1]


def test_a_refusal_does_not_cost_a_search_its_only_request_and_is_learned():
    with serving(lambda body: 400 if "response_format" in body else completion("{}"), bodies := []) as model:
        assert [ask(model, pinned("a"), seed, requests=1).text for seed in (0, 1)] == ["{}", "{}"]
    assert sent(bodies) == [True, False, False]


@pytest.mark.parametrize(
    ("statuses", "wanted"), [([500], [True, True]), ([500, 500], [True, True, False]), ([400], [True, False])]
)
def test_a_schema_that_has_worked_outlives_a_failure(statuses, wanted):
    answers = iter([completion("{}"), *statuses, completion("{}"), completion("{}")])
    with serving(lambda body: next(answers), bodies := [], max_retries=1) as model:
        for seed in range(3):
            ask(model, pinned("a"), seed)
    assert sent(bodies) == [True, *wanted, True]


def test_an_outage_costs_no_schema():
    with serving(lambda body: completion("{}") if body["seed"] == 9 else 500, bodies := []) as model:
        for seed in range(5):
            with pytest.raises(ModelError, match="500"):
                ask(model, pinned(str(seed % 4)), seed)
        ask(model, pinned("0"), seed=9)
    assert sent(bodies)[-1]


@pytest.mark.parametrize(
    ("written", "finish", "text"),
    [('{ "value": [1.10]\n}', "stop", "[1.10]"), ('{"value": [1,', "length", "[1,"), ("[1]", "stop", "[1]")],
)
def test_a_list_goes_inside_an_object_where_the_root_must_be_one(written, finish, text):
    def openai(body):
        root = body["response_format"]["json_schema"]["schema"]
        if root["type"] != "object":
            return 400, "Invalid schema: must be a JSON Schema of 'type: \"object\"', got 'type: \"array\"'."
        return completion(written, finish)

    with serving(openai, bodies := []) as model:
        assert ask(model, TypeAdapter(list[Cat]).json_schema()).text == text
        assert ask(model, {"type": "array"}, requests=1).text == text
    wrapped = bodies[1]["response_format"]["json_schema"]
    assert wrapped["strict"]
    assert fits({"value": [{"kind": "cat", "default": None}]}, wrapped["schema"])


@pytest.mark.parametrize("own", [{"response_format": {"type": "json_object"}}, {"grammar": "root ::= [0-9]"}])
def test_a_users_own_format_wins_and_is_never_dropped(own):
    answers = iter([completion("1"), FAILURES[0]])
    with serving(lambda body: next(answers), bodies := [], extra_body=own) as model:
        ask(model, pinned("a"))
        with pytest.raises(ModelError, match="Invalid schema"):
            ask(model, pinned("a"))
    assert [{k: v for k, v in body.items() if re.search("format|grammar", k)} for body in bodies] == [own] * 2
