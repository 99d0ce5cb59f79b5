"""Compares a server with the embedded model: token counts, and next-token probabilities."""

import argparse
import asyncio
import json
import math
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

import openai

from hybrid_icfa import LocalModel
from hybrid_icfa.models.remote import endpoint_of

Json = dict[str, Any]

_QUESTIONS = (
    "Write one sentence about a park, with the words dog, frisbee and catch.",
    "Tom has 12 apples and buys 345 more.  How many has he now?\n\nThink first.",
    "Translate “naïve café” 🙂 to German; it's for a menu.",
    "def add(a, b):\n\treturn a - b\nWhat is wrong here?",
    "Is Paris in France? Say yes or no.",
    "Name three rivers.",
)
_PREFILLS = (None, "Well, the")


async def _ask(client: openai.AsyncOpenAI, question: str, prefill: str | None) -> Json:
    messages = [{"role": "user", "content": question}]
    messages += [{"role": "assistant", "content": prefill}] if prefill else []
    reply = await client.chat.completions.create(
        model="any", messages=messages, max_tokens=12, temperature=0, logprobs=True, top_logprobs=20
    )
    positions = []
    for position in reply.choices[0].logprobs.content:
        chances: Counter[str] = Counter()
        for alternative in position.top_logprobs:
            chances[alternative.token] += math.exp(alternative.logprob)
        positions.append({"token": position.token, "chances": chances})
    ending = [reply.usage.completion_tokens, reply.choices[0].finish_reason]
    return {"prompt_tokens": reply.usage.prompt_tokens, "ending": ending, "positions": positions}


async def _ask_all(base_url: str, api_key: str = "none") -> list[Json]:
    direct = openai.DefaultAsyncHttpxClient(trust_env=False)
    async with openai.AsyncOpenAI(base_url=base_url, api_key=api_key, http_client=direct) as client:
        return await asyncio.gather(*(_ask(client, q, prefill) for prefill in _PREFILLS for q in _QUESTIONS))


def _compare(expected: list[Json], actual: list[Json]) -> str:
    """Positions count up to the first disagreement, after which the two read different texts."""
    pairs = list(zip(expected, actual, strict=True))
    agreements, distances, endings = [], [], []
    for one, other in pairs:
        for ours, theirs in zip(one["positions"], other["positions"], strict=False):
            p, q = Counter(ours["chances"]), Counter(theirs["chances"])
            distances.append(sum(abs(p[token] - q[token]) for token in p | q) / 2)
            agreements.append(ours["token"] == theirs["token"])
            if not agreements[-1]:
                break
        else:
            endings.append(one["ending"] == other["ending"])
    prompts = sum(one["prompt_tokens"] == other["prompt_tokens"] for one, other in pairs)
    return (
        f"equal prompt counts {prompts}/{len(pairs)}, equal top token {sum(agreements)}/{len(agreements)}, "
        f"total variation over the top 20: mean {statistics.mean(distances):.3f}, max {max(distances):.3f}, "
        f"equal count and finish reason of equal replies {sum(endings)}/{len(endings)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m evals.batch_server.check", description=__doc__)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", default="SmolLM2-360M", help="the embedded model to compare with")
    parser.add_argument("--reference", type=Path, help="keeps its replies, for a machine that cannot run it")
    options = parser.parse_args()
    if options.reference and options.reference.exists():
        expected = json.loads(options.reference.read_bytes())
    else:
        with LocalModel(options.model) as model:
            endpoint = endpoint_of(model)
            expected = asyncio.run(_ask_all(endpoint.base_url, endpoint.api_key))
        if options.reference:
            options.reference.write_text(json.dumps(expected))
    actual, half = asyncio.run(_ask_all(options.base_url)), len(_QUESTIONS)
    print("Without prefill:", _compare(expected[:half], actual[:half]))
    print("With prefill:   ", _compare(expected[half:], actual[half:]))


if __name__ == "__main__":
    main()
