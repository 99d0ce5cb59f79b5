"""Times a server on a load like a search's: a few prompts, each sampled several times at once."""

import argparse
import asyncio
import hashlib
import json
import time
from pathlib import Path
from random import Random

from aiohttp.test_utils import TestClient, TestServer

from evals.batch_server.__main__ import Reader
from evals.batch_server.api import Api
from evals.batch_server.engine import Engine
from evals.batch_server.network import Network
from evals.batch_server.vocabulary import Vocabulary

_WORDS = "storm harbour letter engine garden winter market bridge doctor violin forest ticket".split()  # noqa: SIM905
_SCHEMA = {"type": "object", "properties": {"story": {"type": "string"}}, "required": ["story"]}
_EXTRAS = ({}, {}, {"logprobs": True}, {"response_format": {"type": "json_object", "schema": _SCHEMA}})


def _request(seed: int, prompts: int, max_tokens: int) -> dict[str, object]:
    random = Random(seed % prompts)
    notes = " ".join(random.choices(_WORDS, k=random.randint(60, 260)))
    messages = [{"role": "user", "content": f"Notes: {notes}\nWrite a long story from these notes."}]
    return {"messages": messages, "seed": seed, "max_tokens": max_tokens} | _EXTRAS[seed // prompts % 4]


async def measure(model: Path, requests: int, prompts: int, max_tokens: int) -> None:
    file = Reader(model)
    vocabulary = Vocabulary(file)
    engine = Engine(Network(file, 2048, 4e9), vocabulary)
    async with TestClient(TestServer(Api(model.stem, engine, vocabulary).app)) as client:

        async def ask(seed: int) -> bytes:
            body = _request(seed, prompts, max_tokens)
            return await (await client.post("/v1/chat/completions", json=body, raise_for_status=True)).read()

        running = asyncio.create_task(engine.run())
        await client.post("/v1/responses", json={"input": "Compile the kernels.", "max_output_tokens": 1})
        start, before = time.process_time(), engine.computed
        replies = await asyncio.gather(*map(ask, range(requests)))
        seconds, tokens = time.process_time() - start, engine.computed - before
        running.cancel()
    texts = [json.loads(reply)["choices"][0]["message"]["content"] for reply in replies]
    digest = hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:8]
    print(f"{tokens} tokens computed, {tokens / seconds:.0f} per CPU-second; digest of the replies {digest}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m evals.batch_server.speed", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--requests", type=int, default=32)
    parser.add_argument("--prompts", type=int, default=8)
    parser.add_argument("--max-tokens", type=int, default=80)
    asyncio.run(measure(**vars(parser.parse_args())))
