"""Seeded searches by every strategy, as the requests that they send. Run as a script, it records them."""

import asyncio
import json
import random
import zlib
from pathlib import Path

from support import quoted_candidate, step_of

from hybrid_icfa import Budget, IcfaError, ModelError, Score, Strategy, answers, focus, scorers
from hybrid_icfa.models import Reply, Token
from hybrid_icfa.values import Usage

FOLDER = Path(__file__).parent / "search" / "samples"
STRATEGIES = [
    "hybrid",
    "prompted",
    "prompted_single",
    "algorithmic",
    "direct",
    "cot",
    "self_refine",
    "self_consistency",
    "best_of_n",
    "retry",
]
PETS = ["dog", "cat", "hen", "owl"]
WORDS = [*PETS, "a", "the", "runs", "sees", "near", "old", "park", "river", "and", "slowly", "7", "12"]


def checksum(value):
    return f"{zlib.crc32(json.dumps(value).encode()):08x}"


class Babbler:
    """Plays every step of every strategy. A reply depends on its request alone.

    Args:
        variety: How many different replies it knows.
        mishaps: The share of requests that fail, come back empty, or ignore their prefill.
        lag: Whether replies arrive out of order.
    """

    name, max_retries = "babbler", 0

    def __init__(self, can_prefill, variety=2**31, mishaps=0.0, lag=False):
        self.can_prefill, self.variety, self.mishaps, self.lag = can_prefill, variety, mishaps, lag
        self.requests = []

    async def complete(self, request):
        self.requests.append(request)
        rng = random.Random(request.seed % self.variety)
        for _ in range(50 * rng.randrange(4) * self.lag):
            await asyncio.sleep(0)
        mishap = rng.choice(["fails", "empty", "restarts"]) if rng.random() < self.mishaps else None
        if mishap == "fails":
            raise ModelError("it broke")
        prefill = "" if mishap == "restarts" else request.prefill
        pieces = [f" {word}" for word in self._text(request, rng).split()]
        kept = pieces[: request.max_tokens]
        tokens = [Token(piece, [(f" {word}", 0.1) for word in rng.sample(WORDS, 3)]) for piece in kept]
        return Reply(
            "" if mishap == "empty" else (prefill + "".join(kept)).strip(),
            Usage(prompt_tokens=len(str(request.messages)) // 8, completion_tokens=len(kept)),
            cut_off=kept != pieces,
            tokens=tokens if request.logprobs and not request.schema else [],
            continued=bool(prefill) and "appended",
        )

    def _text(self, request, rng):
        def sentence():
            return " ".join(rng.choices(WORDS, [1] * 4 + [4] * 12, k=rng.randint(5, 22)))

        prompt = request.messages[-1]["content"]
        if "Work in four steps" in prompt:
            drafts = [sentence() for _ in range(3)]
            return json.dumps(
                {"drafts": drafts, "criteria": ["Is it true?"], "scores": [3, 8, 5], "final": sentence()}
            )
        if step_of(prompt) == "criteria":
            return '{"criteria": ["Is it vivid?", "Is it short?"]}'
        if step_of(prompt) == "evaluate":
            return json.dumps({"reason": "Dull.", "score": int(checksum(quoted_candidate(prompt)), 16) % 11})
        if "what is wrong" in prompt:
            return rng.choice(["No changes", "Name more pets.", "Make it shorter."])
        return sentence() + (f" Final answer: {sentence()}" if "step by step" in prompt else "")


def pets(text):
    missing = [pet for pet in PETS if pet not in text]
    return Score(1 - len(missing) / 4, not missing, f"Mention the {missing[0]}." if missing else None)


def brevity(text):
    return -len(text) / 10


ALL, ONE = scorers.keywords(PETS), scorers.keywords(["dog"])
DECLARED = [scorers.prefix_safe(pets), scorers.prefix_safe(brevity)]
# For each: the model's settings, the strategy's, and the other arguments of `focus`.
CASES = {
    "checks": ({}, {}, {"scorers": [ALL, scorers.max_words(25)], "budget": Budget(candidates=14)}),
    "few tokens": ({}, {"max_tokens": 12}, {"scorers": [ALL], "budget": Budget(tokens=110)}),
    "judged": ({}, {}, {"scorers": [ONE, scorers.self_score()], "budget": Budget(requests=16)}),
    "no scorers": ({}, {}, {"budget": Budget(candidates=6)}),
    "vote": ({}, {}, {"answer": answers.number, "budget": Budget(candidates=8)}),
    "own scorers": ({}, {}, {"scorers": DECLARED, "budget": Budget(candidates=12)}),
    "mishaps": ({"mishaps": 0.3}, {}, {"scorers": [ALL], "budget": Budget(candidates=14)}),
    "repeats": ({"variety": 2}, {}, {"scorers": [scorers.keywords([*PETS, "elk"])]}),
    "race": ({"lag": True}, {}, {"scorers": [ONE], "budget": Budget(candidates=8, seconds=600)}),
    "undeclared": ({}, {"max_tokens": 18}, {"scorers": [pets, brevity], "budget": Budget(candidates=8)}),
}


def trace(model, strategy, **arguments):
    """A line for each request, and then the result."""
    try:
        result = focus("Write about pets.", model=model, strategy=strategy, **arguments)
    except IcfaError as error:
        ending = [f"{type(error).__name__}: {error}"]
    else:
        lineage = " ".join(f"{c.move}{'' if c.parent is None else c.parent}" for c in result.candidates)
        figures = [[c.text, c.round, c.passed, round(c.score or 0, 6)] for c in result.candidates]
        weights = [[round(weight, 6) for weight in each.weights] for each in result.rounds]
        summary = f"{result.stop_reason} {result.passed} {result.usage.cost} {checksum([figures, weights])}"
        ending = [lineage, summary, result.text, *result.warnings]
    return [*map(_line, model.requests), *(f"= {line}" for line in ending)]


def _line(request):
    sent = checksum([request.messages, request.schema, request.seed])
    wishes = f"{'logprobs ' * request.logprobs}{request.prefill}"
    return f"{sent} {request.max_tokens} {request.temperature} {wishes}".rstrip()


def traces(name):
    lines = []
    for seed, (case, (behaviour, settings, arguments)) in enumerate(CASES.items(), 1):
        for can_prefill in (True, False):
            lines.append(f"# {case}, {'with' if can_prefill else 'without'} prefill")
            model = Babbler(can_prefill, **behaviour)
            lines += trace(model, Strategy(name, **settings), seed=seed, **arguments)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for strategy in STRATEGIES:
        (FOLDER / f"{strategy}.txt").write_text(traces(strategy), encoding="utf-8")
