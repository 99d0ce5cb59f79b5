"""Builders that several test modules share."""

import asyncio
import itertools
import json
import re

import httpx

from hybrid_icfa import MockModel
from hybrid_icfa.concurrency import on_io_loop

URL = "http://127.0.0.1:9/v1"


def completion(content="A dog.", *, finish="stop", tokens=(10, 3), message=None, **choice):
    body = {
        "choices": [{"message": {"content": content, **(message or {})}, "finish_reason": finish, **choice}]
    }
    if tokens:
        body["usage"] = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    return httpx.Response(200, text=json.dumps(body))


def refusal(status, message="no", headers=None, **fields):
    return httpx.Response(status, json={"error": {"message": message, **fields}}, headers=headers)


async def other_tasks():
    return asyncio.all_tasks() - {asyncio.current_task()}


async def requests_end():
    """Cancelled requests end on the connections' loop, a moment after their search does."""
    async with asyncio.timeout(20):
        while await on_io_loop(other_tasks()):
            pass


def bodies(route):
    return [json.loads(call.request.content) for call in route.calls]


def step_of(prompt):
    marks = {"Judge the answer": "evaluate", "two to four": "criteria", "Try again": "refine"}
    return next((step for mark, step in marks.items() if mark in prompt), "generate")


def quoted_candidate(prompt):
    return re.findall(r"```\n(.*?)\n```", prompt, re.DOTALL)[-1]


def protocol_model(drafts, *, judge=lambda text: 5, refine=None):
    """Plays all four steps: cycles through `drafts`, and judges and refines with the given functions."""
    fresh = itertools.cycle(drafts)

    def reply(prompt):
        step = step_of(prompt)
        if step == "criteria":
            return '{"criteria": ["It is vivid.", "It is short."]}'
        if step == "evaluate":
            return json.dumps({"reason": "Could be livelier.", "score": judge(quoted_candidate(prompt))})
        return refine(prompt.split("\n\n")[-2]) if step == "refine" and refine else next(fresh)

    return MockModel(reply)


def steps(model):
    return [step_of(prompt) for prompt in model.prompts]
