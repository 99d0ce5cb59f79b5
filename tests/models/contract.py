"""Holds the client to real servers. `make contract` installs them and runs this; `make test` does not."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from urllib.parse import urlsplit

import httpx
import pytest

from hybrid_icfa import Budget, LocalModel, ModelError, OpenAIModel, Strategy, focus, scorers
from hybrid_icfa.models import Meter, Request
from hybrid_icfa.models.dialect import Dialect
from hybrid_icfa.models.download import cached_gguf
from hybrid_icfa.models.remote import served_names

NAME = "smol"
KEY = "key-of-the-contract-tests"
CONTEXT = 256
PATIENCE = 120  # Ollama never answers once its runner has crashed
STORY = "Tell a long story about a dog."
# As in Ollama's own library, this leaves a last message from the assistant open.
OPEN_TEMPLATE = (
    "{{ range $i, $_ := .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}"
    '{{ if ne (len (slice $.Messages $i)) 1 }}<|im_end|>\n{{ else if eq .Role "user" }}<|im_end|>\n'
    "<|im_start|>assistant\n{{ end }}{{ end }}"
)
FRANCE = {"prompt": "What is the capital of France?", "max_tokens": 3, "prefill": "The capital of France is"}
SCORE = {"type": "object", "properties": {"score": {"enum": [3, 7]}}, "required": ["score"]}


def gguf():
    return cached_gguf("HuggingFaceTB/SmolLM2-135M-Instruct")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def running(command, ready_url, folder, **options):
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + PATIENCE
        while not is_up(ready_url):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        server.terminate()  # Ollama then stops its runner
        server.wait()


def is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


@pytest.fixture(scope="module")
def llama_cpp(tmp_path_factory):
    address = free_address()
    options = f"--alias {NAME} --port {address.partition(':')[2]} --ctx-size {2 * CONTEXT} --parallel 2 -t 1"
    command = ["llama-server", "--model", gguf(), "--host", "127.0.0.1", "--api-key", KEY, *options.split()]
    with running(command, f"http://{address}/health", tmp_path_factory.mktemp("llama")):
        yield OpenAIModel(NAME, base_url=f"http://{address}/v1", api_key=KEY, timeout=PATIENCE, max_retries=0)


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    home, address = tmp_path_factory.mktemp("ollama"), free_address()
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    imported = f'FROM "{gguf()}"\nPARAMETER num_ctx {CONTEXT}\nPARAMETER num_thread 1\n'
    modelfiles = {"imported": imported, NAME: f'{imported}TEMPLATE """{OPEN_TEMPLATE}"""\n'}
    with running(["ollama", "serve"], f"http://{address}", home, env=env):
        for name, modelfile in modelfiles.items():
            (home / "Modelfile").write_text(modelfile)
            subprocess.run(["ollama", "create", name], cwd=home, env=env, check=True, capture_output=True)
        yield OpenAIModel(NAME, base_url=f"http://{address}/v1", timeout=PATIENCE, max_retries=0)


@pytest.fixture(scope="module")
def embedded():
    with LocalModel(gguf(), context=CONTEXT) as model:
        yield model


@pytest.fixture(params=["llama_cpp", "ollama", "embedded"])
def model(request):
    return request.getfixturevalue(request.param)


def ask(model, prompt, max_tokens=6, seed=0, temperature=0, **wishes):
    request = Request([{"role": "user", "content": prompt}], max_tokens, temperature, seed, **wishes)
    return asyncio.run(Meter(Budget()).complete(model, request))


def test_the_token_limit_holds_and_is_reported(model):
    reply = ask(model, STORY)
    assert reply.text
    assert (reply.usage.completion_tokens, reply.usage.estimated) == (6, False)
    assert (reply.cut_off, reply.warnings) == (True, [])


def test_seeds_give_different_samples(model):
    assert len({ask(model, STORY, seed=seed, temperature=1.5).text for seed in range(3)}) > 1


def test_a_schema_binds_and_logprobs_come(model):
    reply = ask(
        model, "Score this in JSON: a dog.", 24, schema=SCORE | {"additionalProperties": False}, logprobs=True
    )
    assert json.loads(reply.text)["score"] in (3, 7)
    assert "score" in "".join(token.text for token in reply.tokens)
    assert all(0 < sum(chance for _, chance in token.alternatives) < 1.01 for token in reply.tokens)


def test_a_prefill_is_continued_once_and_only_the_sequel_has_logprobs(model):
    reply = ask(model, **FRANCE, logprobs=True)
    assert reply.continued
    assert reply.text.startswith("The capital of France is Paris")
    assert (reply.tokens[0].text, len(reply.tokens[0].alternatives)) == (" Paris", 20)


def test_a_stream_is_the_plain_reply_and_can_be_cut(model):
    async def never(text):
        return False

    async def soon(text):
        return len(text.split()) > 3

    plain, whole = (ask(model, **FRANCE, halt=halt) for halt in (None, never))
    assert (whole.text, whole.usage, whole.cut_off) == (plain.text, plain.usage, plain.cut_off)
    cut = ask(model, STORY, 150, halt=soon)
    assert cut.cut_off
    assert 4 <= cut.usage.completion_tokens < 50


@pytest.mark.parametrize(
    "field",
    [
        {"pattern": r"^\d{3}-\d$"},
        {"pattern": "^.+@.+$"},
        {"pattern": "^((a{0,60}){0,60}){0,60}$"},
        {"minLength": 3000},
        {"type": ["string", "null"], "format": "date-time", "maxLength": 10**5},
        {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
    ],
    ids=str,
)
def test_no_schema_hangs_or_crashes_the_embedded_model(embedded, field):
    schema = {"type": "object", "properties": {"a": {"type": "string"} | field}, "required": ["a"]}
    request = Request([{"role": "user", "content": "Give an example in compact JSON."}], 20, 0, 0, schema)
    assert '"a"' in asyncio.run(embedded.complete(request)).text


def test_ollamas_cap_on_logprobs_is_learned(ollama):
    model = OpenAIModel(NAME, base_url=ollama._base_url, timeout=PATIENCE, max_retries=0)
    model._dialect = Dialect(top_logprobs=30)
    assert len(ask(model, STORY, 1, logprobs=True).tokens[0].alternatives) == 20


def test_ollama_begins_anew_under_the_template_that_it_picks_for_an_import(ollama):
    model = OpenAIModel("imported", base_url=ollama._base_url)
    assert not any(ask(model, **FRANCE).continued for _ in range(3))
    assert not model.can_prefill


def test_a_search_keeps_to_its_budget(model):
    result = focus(
        STORY,
        model=model,
        scorers=[scorers.keywords(["dog", "zeppelin"])],
        strategy=Strategy(max_tokens=8),
        budget=Budget(tokens=32),
        seed=0,
    )
    assert result.stop_reason == "tokens"
    assert (result.usage.completion_tokens, result.usage.estimated) == (32, False)


@pytest.mark.parametrize("server", ["llama_cpp", "embedded"])
def test_llama_cpp_names_a_prompt_that_is_too_long(request, server):
    with pytest.raises(ModelError, match="do not fit the model's context"):
        ask(request.getfixturevalue(server), "word " * 1000)


def test_ollama_cuts_a_prompt_that_is_too_long(ollama):
    assert "probably cut the prompt" in ask(ollama, "word " * 1000, 1).warnings[-1]


def test_llama_cpp_names_a_wrong_key(llama_cpp):
    with pytest.raises(ModelError, match="rejected the API key"):
        ask(OpenAIModel(NAME, base_url=llama_cpp._base_url, api_key="wrong"), STORY)


def test_ollama_lists_its_models_and_names_a_missing_one(ollama):
    assert sorted(served_names(ollama._base_url)) == ["imported:latest", f"{NAME}:latest"]
    with pytest.raises(ModelError, match="has no model 'absent'"):
        ask(OpenAIModel("absent", base_url=ollama._base_url), STORY)


def test_the_embedded_server_is_private_and_ends_with_its_process():
    code = "import sys, hybrid_icfa as h; m = h.LocalModel(sys.argv[1]); print(m._base_url); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-uc", code, gguf()], **pipes) as process:
        url = process.stdout.readline().strip()
        stranger = partial(ask, OpenAIModel(NAME, base_url=url, max_retries=0), STORY)
        assert urlsplit(url).hostname == "127.0.0.1"
        with pytest.raises(ModelError, match="rejected the API key"):
            stranger()
        process.kill()
    with pytest.raises(ModelError, match="cannot be reached"):
        stranger()
