"""Continuous batching: each step advances every running sequence, and admits those that fit."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING

import numpy as np
import torch

from evals.gpu_server.network import BATCH_SIZES, PAGE, SLOTS, Network
from evals.gpu_server.sampling import constrain, sample

if TYPE_CHECKING:
    from llguidance import LLMatcher

    from evals.gpu_server.vocabulary import Vocabulary

TOP_LOGPROBS = 20


@dataclass(eq=False, slots=True)
class Job:
    """One reply in the making. `finish` gets its finish reason, and cancelling that drops the job."""

    prompt: list[int]
    max_tokens: int
    temperature: float
    random: Random
    stops: tuple[bytes, ...] = ()
    matcher: "LLMatcher | None" = None
    # For each token, if they are wanted: the tokens (itself, then the likeliest) and their logprobs.
    logprobs: list[tuple[np.ndarray, np.ndarray]] | None = None
    finish: asyncio.Future[str] = field(default_factory=asyncio.Future)
    tokens: list[int] = field(default_factory=list)
    text: bytearray = field(default_factory=bytearray)
    stopped_by: bytes = b""
    slot: int = 0
    pages: list[int] = field(default_factory=list)
    cached: int = 0


class Engine:
    def __init__(self, network: Network, vocabulary: "Vocabulary") -> None:
        self._network, self._vocabulary = network, vocabulary
        self._slots, self._pages = list(range(1, SLOTS)), list(range(1, network.page_count))
        self.context = min(network.context, len(self._pages) * PAGE)
        self.waiting: deque[Job] = deque()
        self.running: list[Job] = []
        self._has_work = asyncio.Event()

    async def generate(self, job: Job) -> str:
        job.max_tokens = min(job.max_tokens, self.context - len(job.prompt))
        self.waiting.append(job)
        self._has_work.set()
        return await job.finish

    async def run(self) -> None:
        while await self._has_work.wait():
            self._retire()
            self._admit()
            if self.running:
                await self._step()
            else:
                self._has_work.clear()

    def _retire(self) -> None:
        jobs, self.running = self.running, []
        for job in jobs:
            if job.finish.done():
                self._slots.append(job.slot)
                self._pages += job.pages
            else:
                self.running.append(job)

    def _admit(self) -> None:
        """A job gets pages for its longest reply at once, so that none is ever evicted."""
        while self.waiting and self._slots:
            needed = -(-(len(self.waiting[0].prompt) + self.waiting[0].max_tokens) // PAGE)
            if needed > len(self._pages):
                return
            job = self.waiting.popleft()
            job.slot, job.pages = self._slots.pop(), [self._pages.pop() for _ in range(needed)]
            self._network.page_table.numpy()[job.slot, :needed] = job.pages
            self.running.append(job)

    def _batch(self) -> tuple[np.ndarray, dict[Job, int]]:
        """The next rows, and the last row of each job that is then due a token."""
        tokens, slots, positions, due = [], [], [], {}
        for job in self.running:  # oldest first, so replies under way come before new prompts
            room = BATCH_SIZES[-1] - len(tokens)
            if not room:
                break
            new = job.tokens[-1:] or job.prompt[job.cached : job.cached + room]
            tokens += new
            slots += [job.slot] * len(new)
            positions += range(job.cached, job.cached + len(new))
            job.cached += len(new)
            if job.cached >= len(job.prompt):
                due[job] = len(tokens) - 1
        return np.array([tokens, slots, positions], np.int32), due

    async def _step(self) -> None:
        rows, due = self._batch()
        logits = self._network.logits(rows, list(due.values()))
        jobs = list(due)
        tokens = self._choose(jobs, logits)
        watched = [row for row, job in enumerate(jobs) if job.logprobs is not None]
        index = self._network.upload(watched, torch.int64)
        logprobs = logits[index].log_softmax(1, torch.float32)
        reported = torch.cat([tokens[index, None], logprobs.topk(TOP_LOGPROBS).indices], 1)
        logprobs = logprobs.gather(1, reported)

        await asyncio.sleep(0)  # requests are read and answered while the GPU works
        while logits.is_cuda and not torch.cuda.current_stream().query():  # noqa: ASYNC110
            await asyncio.sleep(0)
        for row, *entry in zip(watched, reported.cpu().numpy(), logprobs.cpu().numpy(), strict=True):
            jobs[row].logprobs.append(tuple(entry))
        for job, token in zip(jobs, tokens.tolist(), strict=True):
            if not job.finish.done() and (reason := self._extend(job, token)):
                job.finish.set_result(reason)

    def _choose(self, jobs: list[Job], logits: torch.Tensor) -> torch.Tensor:
        upload = self._network.upload
        temperatures = upload([job.temperature for job in jobs], torch.float32)
        tokens = sample(logits, temperatures, upload([job.random.random() for job in jobs], torch.float32))
        if guided := [row for row, job in enumerate(jobs) if job.matcher]:
            bitmask = upload(self._vocabulary.bitmask([jobs[row].matcher for row in guided]), torch.int32)
            draws = upload([jobs[row].random.random() for row in guided], torch.float32)
            index = upload(guided, torch.int64)
            tokens[index] = constrain(tokens[index], logits[index], bitmask, temperatures[index], draws)
        return tokens

    def _extend(self, job: Job, token: int) -> str | None:
        """Add a token, and return the finish reason if it is the last. The end token counts too."""
        job.tokens.append(token)
        if token in self._vocabulary.ends:
            return "stop"
        if job.matcher and not job.matcher.consume_token(token):
            return "error"
        before = len(job.text)
        job.text += self._vocabulary.pieces[token]
        for stop in job.stops:
            if (start := job.text.find(stop, max(0, before - len(stop)))) >= 0:
                del job.text[start:]  # a later stop string can then match only further left
                job.stopped_by = stop
        if job.stopped_by:
            return "stop"
        return "length" if len(job.tokens) >= job.max_tokens else None
