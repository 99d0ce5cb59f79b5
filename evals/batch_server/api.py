"""The OpenAI endpoints. Token counts, logprobs and finish reasons follow llama.cpp's server."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from random import Random
from typing import Any, Literal

from aiohttp import web
from pydantic import AliasChoices, BaseModel, Field

from evals.batch_server.engine import Engine, Job
from evals.batch_server.sampling import MIN_P, TOP_K, TOP_P
from evals.batch_server.vocabulary import Vocabulary

Json = dict[str, Any]

TOP_LOGPROBS = 20
_UNLIKELY = -9999.0  # OpenAI's mark for a token outside the likeliest


class _Part(BaseModel):
    text: str


class _Message(BaseModel):
    role: str
    content: str | list[_Part]

    def plain(self) -> dict[str, str]:
        text = self.content if isinstance(self.content, str) else "\n".join(p.text for p in self.content)
        return {"role": "system" if self.role == "developer" else self.role, "content": text}


class _Chat(BaseModel):
    messages: list[_Message] = Field(min_length=1)
    max_tokens: int = Field(
        2**31, ge=1, validation_alias=AliasChoices("max_completion_tokens", "max_output_tokens", "max_tokens")
    )
    temperature: float = Field(0.8, ge=0, allow_inf_nan=False)
    seed: int = Field(default_factory=lambda: secrets.randbits(32))
    n: int = Field(1, ge=1, le=1024)
    stop: str | list[str] = []
    logprobs: bool = False
    top_logprobs: int = Field(TOP_LOGPROBS, ge=0, le=TOP_LOGPROBS)
    response_format: Json = {}
    # Other values of these are refused, since ignoring them would spoil an experiment in silence.
    stream: Literal[False] = False
    top_k: Literal[TOP_K] = TOP_K
    top_p: Literal[TOP_P] = TOP_P
    min_p: Literal[MIN_P] = MIN_P

    def wanted_schema(self) -> Json | None:
        wanted = self.response_format
        if wanted.get("type") not in ("json_schema", "json_object"):
            return None
        return wanted.get("json_schema", wanted).get("schema") or {"type": "object"}


class Api:
    def __init__(self, name: str, engine: Engine, vocabulary: Vocabulary) -> None:
        self._name, self._engine, self._vocabulary = name, engine, vocabulary
        self._spellings = [{"token": p.decode(errors="ignore"), "bytes": list(p)} for p in vocabulary.pieces]
        self.app = web.Application(middlewares=[_refusing_bad_requests])
        self.app.router.add_get("/v1/models", self._models)
        self.app.router.add_post("/v1/chat/completions", self._chat)
        self.app.router.add_post("/v1/responses", self._responses)

    async def _models(self, _: web.Request) -> web.Response:
        load = {"running": len(self._engine.running), "computed": self._engine.computed}
        return web.json_response({"object": "list", "data": [{"id": self._name, "object": "model", **load}]})

    async def _chat(self, request: web.Request) -> web.Response:
        chat, jobs = await self._generate(await request.json())
        choices = [
            {
                "index": index,
                "message": {"role": "assistant", "content": _content(job)},
                "finish_reason": job.finish.result(),
                "logprobs": {"content": self._logprobs(job, chat.top_logprobs)} if chat.logprobs else None,
            }
            for index, job in enumerate(jobs)
        ]
        usage = _usage(jobs, "prompt_tokens", "completion_tokens")
        return self._reply(object="chat.completion", created=int(time.time()), choices=choices, usage=usage)

    async def _responses(self, request: web.Request) -> web.Response:
        body = await request.json()
        said = body.get("input", [])
        messages = [{"role": "user", "content": said}] if isinstance(said, str) else said
        if instructions := body.get("instructions"):
            messages = [{"role": "system", "content": instructions}, *messages]
        wanted = (body.get("text") or {}).get("format")
        _, jobs = await self._generate(body | {"messages": messages, "response_format": wanted, "n": 1})
        content = [{"type": "output_text", "text": _content(jobs[0]), "annotations": []}]
        message = {"id": "msg", "type": "message", "role": "assistant", "status": "completed"}
        return self._reply(
            object="response",
            created_at=int(time.time()),
            status="completed",
            output=[message | {"content": content}],
            usage=_usage(jobs, "input_tokens", "output_tokens"),
        )

    async def _generate(self, body: Json) -> tuple[_Chat, list[Job]]:
        chat = _Chat.model_validate({name: value for name, value in body.items() if value is not None})
        text = self._vocabulary.prompt([message.plain() for message in chat.messages])
        prompt = self._vocabulary.encode(text)
        if len(prompt) >= self._engine.context:
            raise ValueError(f"{len(prompt)} prompt tokens exceed the context length, {self._engine.context}")
        stops = tuple(s.encode() for s in ([chat.stop] if isinstance(chat.stop, str) else chat.stop) if s)
        schema = chat.wanted_schema()
        jobs = [
            Job(
                prompt,
                chat.max_tokens,
                chat.temperature,
                Random(f"{chat.seed} {index}"),
                stops,
                matcher=self._vocabulary.matcher(schema) if schema else None,
            )
            for index in range(chat.n)
        ]
        await asyncio.gather(*map(self._engine.generate, jobs))
        return chat, jobs

    def _logprobs(self, job: Job, top: int) -> list[Json]:
        """The model's own, before any sampling rule or grammar, and without a stop string's tokens."""
        hidden = len(self._vocabulary.encode(job.stopped_by.decode())) if job.stopped_by else 0
        entries = []
        for token, options in list(zip(job.tokens, job.options, strict=True))[: -hidden or None]:
            logprobs = dict(zip(options.tokens.tolist(), options.logprobs.tolist(), strict=True))
            chosen, *likeliest = (
                self._spellings[each] | {"logprob": logprobs.get(each, _UNLIKELY)}
                for each in [token, *logprobs][: top + 1]
            )
            entries.append(chosen | {"top_logprobs": likeliest})
        return entries

    def _reply(self, **fields: object) -> web.Response:
        return web.json_response({"id": secrets.token_hex(12), "model": self._name, **fields})


def _content(job: Job) -> str:
    text = job.text.decode(errors="ignore")
    return text.strip().removeprefix("```json").removesuffix("```").strip() if job.matcher else text


def _usage(jobs: list[Job], prompt_name: str, reply_name: str) -> dict[str, int]:
    prompt, replies = len(jobs[0].prompt), sum(len(job.tokens) for job in jobs)
    return {prompt_name: prompt, reply_name: replies, "total_tokens": prompt + replies}


@web.middleware
async def _refusing_bad_requests(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValueError as error:
        return web.json_response({"error": {"message": str(error), "type": "invalid_request"}}, status=400)
