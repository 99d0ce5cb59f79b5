"""Builders for the tests of evals. Run as a script, it writes the sample run folder that they open."""

import asyncio
import random
import sys
from pathlib import Path

from hybrid_icfa import Budget, ModelError, scorers
from hybrid_icfa.evaluation import Problem, Question, Variant, evaluate, read_run
from hybrid_icfa.models import Reply
from hybrid_icfa.values import Usage

PETS = ["dog", "cat", "hen", "owl", "pig"]


class Seeded:
    """A model whose reply depends on the request alone. `fault` may raise, given each request."""

    name = "seeded"
    max_retries = 0

    def __init__(self, fault=lambda request: None):
        self.requests = []
        self.in_flight = self.most_in_flight = 0
        self.fault = fault

    async def complete(self, request):
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(0)
        finally:
            self.in_flight -= 1
        self.fault(request)
        self.requests.append(request)
        words = ["A", random.Random(request.seed).choice(PETS), "runs."][: request.max_tokens]
        usage = Usage(prompt_tokens=8, completion_tokens=len(words))
        return Reply(" ".join(words), usage, cut_off=len(words) < 3)


def failing_on(mark, error=None):
    def fault(request):
        if mark in request.messages[-1]["content"]:
            raise error or ModelError("refused")

    return Seeded(fault)


def pet_problems(count=4):
    def problem(number, pet):
        question = Question(f"Task {number}: mention the {pet}.", (scorers.regex(pet),))
        return Problem(f"p{number}", question, lambda text: pet in text, reference=pet)

    return [problem(number, PETS[number % len(PETS)]) for number in range(count)]


def thrice(question, model):
    """Sends three requests, so that an interruption can fall between them."""
    return " ".join(model.ask(question.prompt) for _ in range(3))


def outcomes(folder):
    return [attempt.model_dump(exclude={"seconds"}) for attempt in read_run(folder)[1]]


def write_sample(folder, model=None):
    strategies = {"direct": "direct", "hybrid": "hybrid", "thrice": Variant(thrice, Budget(tokens=100))}
    model = model or failing_on("Task 2")
    return evaluate(
        pet_problems(3), strategies, model=model, out=folder, task="pets", budget=Budget(candidates=6)
    )


if __name__ == "__main__":
    sample = Path(sys.argv[1])
    write_sample(sample)
    for derived in (".lock", "summary.json", "results.csv", "report.html"):
        (sample / derived).unlink()
