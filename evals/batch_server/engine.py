"""Continuous batching: each step advances the running sequences, and admits those that fit."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from evals.batch_server.network import Network, Run
from evals.batch_server.sampling import FORBIDDEN, Bias, Likeliest, likeliest, sample
from evals.batch_server.tree import Node, Tree

if TYPE_CHECKING:
    from llguidance import LLMatcher

    from evals.batch_server.vocabulary import Vocabulary

BATCH = 160  # tokens; more would push the activations out of the processor's cache
PACE = 0.015  # the fewest seconds between a stream's tokens, so that cached ones do not outrun its client


@dataclass(eq=False, slots=True)
class Job:
    """One reply in the making. `finish` gets its finish reason, and cancelling that drops the job."""

    prompt: list[int]
    max_tokens: int
    temperature: float
    random: Random
    stops: tuple[bytes, ...] = ()
    matcher: "LLMatcher | None" = None
    bias: Bias | None = None
    streamed: bool = False
    wrote: asyncio.Event = field(default_factory=asyncio.Event)
    resting_until: float = 0
    finish: asyncio.Future[str] = field(default_factory=asyncio.Future)
    tokens: list[int] = field(default_factory=list)
    options: list[Likeliest] = field(default_factory=list)  # for each token, before any grammar
    text: bytearray = field(default_factory=bytearray)
    stopped_by: bytes = b""
    path: list[Node] = field(default_factory=list)

    @property
    def unread(self) -> list[int]:
        read = len(self.path)
        return self.prompt[read:] + self.tokens[max(0, read - len(self.prompt)) :]

    @property
    def most_slots(self) -> int:
        return len(self.prompt) + self.max_tokens


class Engine:
    def __init__(self, network: Network, vocabulary: "Vocabulary") -> None:
        self._network, self._vocabulary = network, vocabulary
        self._tree, self._room = Tree(network.slot_count), network.slot_count
        self.context = network.context
        self.waiting: deque[Job] = deque()
        self.running: list[Job] = []
        self.computed = 0  # tokens that the cache did not hold
        self.written = 0
        self._has_work = asyncio.Event()

    def submit(self, job: Job) -> asyncio.Future[str]:
        job.max_tokens = min(job.max_tokens, self.context - len(job.prompt))
        self.waiting.append(job)
        self._has_work.set()
        return job.finish

    async def run(self) -> None:
        while await self._has_work.wait():
            self._retire()
            self._admit()
            if self.running:
                self._step()
                await asyncio.sleep(0.001)  # for requests to be read and answered
                for _ in range(4):  # the turns of the loop that a hang-up takes to reach its job
                    await asyncio.sleep(0)
            else:
                self._has_work.clear()

    def _retire(self) -> None:
        for job in [job for job in self.running if job.finish.done()]:
            self.running.remove(job)
            self._tree.release(job.path)
            self._room += job.most_slots

    def _admit(self) -> None:
        """A job is promised slots for its longest reply at once, so that none is ever evicted."""
        while self.waiting and self.waiting[0].most_slots <= self._room:
            self._room -= self.waiting[0].most_slots
            self.running.append(self.waiting.popleft())

    def _step(self) -> None:
        runs, room = [], BATCH
        for job in self.running:  # oldest first, so replies under way come before new prompts
            if room and (new := self._advance(job, room)):
                runs.append(Run(new, [node.slot for node in job.path]))
                room -= len(new)
        if runs:
            self._network.read(runs)
            self.computed += BATCH - room
        now = time.monotonic()
        due = [j for j in self.running if not (j.unread or j.finish.done() or now < j.resting_until)]
        nodes = list(dict.fromkeys(job.path[-1] for job in due if job.bias or not job.path[-1].following))
        logits = dict(zip(nodes, self._network.logits([node.slot for node in nodes]), strict=True))
        for node in nodes:
            node.following = node.following or likeliest(logits[node])
        for job in due:
            self._write(job, logits.get(job.path[-1]))

    def _advance(self, job: Job, room: int) -> list[int]:
        """Follow the tree as far as it goes, and return the tokens that the network has to read."""
        new: list[int] = []
        while not job.finish.done():
            for token in job.unread:
                if len(new) == room:
                    return new
                last = job.path[-1] if job.path else self._tree.root
                if token not in last.children:
                    new.append(token)
                job.path.append(self._tree.enter(last, token))
            if job.streamed or job.bias or not job.path[-1].following:
                break  # the step's end writes one token, and computes all logits together
            self._write(job)
        return new

    def _write(self, job: Job, logits: np.ndarray | None = None) -> None:
        """A token that the grammar forbids is drawn again, from those that it allows."""
        last = job.path[-1]
        if job.bias:
            logits = job.bias.added_to(logits)
        token = sample(
            likeliest(logits) if job.bias else last.following, job.temperature, job.random.random()
        )
        if job.matcher and not (allowed := self._vocabulary.allowed(job.matcher))[token]:
            logits = self._network.logits([last.slot])[0] if logits is None else logits
            token = sample(
                likeliest(np.where(allowed, logits, FORBIDDEN)), job.temperature, job.random.random()
            )
        job.options.append(last.following)
        self.written += 1
        if job.streamed:
            job.resting_until = time.monotonic() + PACE
            job.wrote.set()
        if reason := self._extend(job, token):
            job.finish.set_result(reason)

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
