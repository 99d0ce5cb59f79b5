"""How natural a text is to a larger model that was not shown the prompt. It needs torch and transformers."""

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from hybrid_icfa.errors import InputError

JUDGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CACHE = Path("runs/fluency.v1.jsonl")

# It parts the documents of pretraining. After the chat template's own start token, only a role is likely.
_START = "<|endoftext|>"
_BATCH = 16


def log_probabilities(texts: Sequence[str], *, judge: str = JUDGE, cache_file: Path = CACHE) -> list[float]:
    """Each text's mean log-probability per token, in nats. Each batch is stored as soon as it is done."""
    if not all(texts):
        raise InputError("an empty text has no log-probability per token")
    known = _stored(cache_file, judge)
    wanted = sorted(
        set(texts) - known.keys(), key=lambda text: (len(text), text)
    )  # so there is little padding
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        known |= zip(batch, _load(judge)(batch), strict=True)
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        with cache_file.open("a") as file:
            file.write("".join(f"\n{json.dumps([judge, text, known[text]])}" for text in batch))
    return [known[text] for text in texts]


def _stored(cache_file: Path, judge: str) -> dict[str, float]:
    """A line is `[judge, text, value]`. One that a killed run left unfinished is passed over."""
    known = {}
    for line in cache_file.read_bytes().splitlines() if cache_file.exists() else ():
        try:
            name, text, value = json.loads(line)
        except ValueError:
            continue
        if name == judge:
            known[text] = value
    return known


@cache
def _load(judge: str) -> Callable[[Sequence[str]], list[float]]:
    try:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer
    except ImportError as error:
        raise InputError(f"{error.name} is missing: run pip install torch transformers") from error
    network = AutoModelForCausalLM.from_pretrained(
        judge, dtype=torch.float32
    )  # few CPUs are quick at bfloat16
    return partial(_mean_logprobs, network, AutoTokenizer.from_pretrained(judge, padding_side="right"))


def _mean_logprobs(network: Any, tokenizer: Any, texts: Sequence[str]) -> list[float]:
    import torch

    batch = tokenizer(
        [_START + text for text in texts], add_special_tokens=False, padding=True, return_tensors="pt"
    )
    with torch.inference_mode():
        logits = network(**batch, use_cache=False).logits[:, :-1]
    logprobs = logits.log_softmax(-1).gather(-1, batch["input_ids"][:, 1:, None])[..., 0]
    counted = batch["attention_mask"][:, 1:]
    means: list[float] = ((logprobs * counted).sum(1) / counted.sum(1)).tolist()
    return means
