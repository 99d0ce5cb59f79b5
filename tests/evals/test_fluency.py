import math
from types import SimpleNamespace

import pytest

from evals.claims import fluency
from hybrid_icfa import InputError


def test_only_what_this_judge_has_not_stored_is_scored(tmp_path, monkeypatch):
    scored = []

    def score(texts):
        scored.extend(texts)
        return [-len(text) for text in texts]

    monkeypatch.setattr(fluency, "_load", lambda judge: score)
    stored = tmp_path / "fluency.v1.jsonl"
    stored.write_text('\n["big", "A dog.", -2.5]\n["small", "A hen.", -9]\n["big", "Killed he')
    for _ in range(2):
        texts = ["A hen.", "A dog.", "Café\n", "A hen."]
        assert fluency.log_probabilities(texts, judge="big", cache_file=stored) == [-6, -2.5, -5, -6]
    assert scored == ["Café\n", "A hen."]


def test_the_mean_leaves_out_the_start_token_and_the_padding():
    torch = pytest.importorskip("torch")
    batch = {
        "input_ids": torch.tensor([[0, 1, 2], [0, 1, 0]]),
        "attention_mask": torch.tensor([[1, 1, 1], [1, 1, 0]]),
    }
    next_chances = torch.tensor([[0.25, 0.5, 0.25], [0.75, 0.125, 0.125], [0.3, 0.3, 0.4]])

    def network(input_ids, **_):
        return SimpleNamespace(logits=next_chances[input_ids].log())

    means = fluency._mean_logprobs(network, lambda *_, **__: batch, ["long", "short"])
    assert means == pytest.approx([math.log(0.25), math.log(0.5)])


def test_an_empty_text_is_refused():
    with pytest.raises(InputError, match="empty"):
        fluency.log_probabilities([""])
