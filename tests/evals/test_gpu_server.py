import asyncio
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")
gguf = pytest.importorskip("gguf")

from evals.gpu_server import engine, network, sampling  # noqa: E402

WORDS, WIDTH = 64, 32
VOCABULARY = SimpleNamespace(ends=frozenset(), pieces=[b"%d," % token for token in range(WORDS)])


@pytest.fixture
def tiny(tmp_path):
    """Random weights, and a cache of four pages beside the padding's."""
    writer = gguf.GGUFWriter(tmp_path / "tiny.gguf", "llama")
    writer.add_block_count(2)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(1e4)
    writer.add_rope_dimension_count(8)
    layer = dict.fromkeys(["attn_q", "attn_output", "ffn_gate", "ffn_up", "ffn_down"], (WIDTH, WIDTH))
    layer |= {"attn_k": (16, WIDTH), "attn_v": (16, WIDTH), "attn_norm": WIDTH, "ffn_norm": WIDTH}
    shapes = {f"blk.{index}.{name}": shape for index in range(2) for name, shape in layer.items()}
    random = np.random.default_rng(0)
    for name, shape in (shapes | {"token_embd": (WORDS, WIDTH), "output_norm": WIDTH}).items():
        writer.add_tensor(f"{name}.weight", random.standard_normal(shape, np.float32) / 2)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return network.Network(gguf.GGUFReader(tmp_path / "tiny.gguf"), "cpu", 256, 5 * network.PAGE * 256)


def replies(tiny, lengths, stops=()):
    async def generate():
        batcher = engine.Engine(tiny, VOCABULARY)
        jobs = [engine.Job(Random(n).choices(range(WORDS), k=n), 12, 1.0, Random(n), stops) for n in lengths]
        async with asyncio.TaskGroup() as group:
            running = group.create_task(batcher.run())
            await asyncio.gather(*map(batcher.generate, jobs))
            running.cancel()
        return [(job.finish.result(), job.tokens, bytes(job.text)) for job in jobs]

    return asyncio.run(generate())


def test_a_reply_is_the_same_alone_as_queued_batched_and_read_in_chunks(tiny, monkeypatch):
    lengths = [5, 60, 130, 20, 250]
    alone = [replies(tiny, [length])[0] for length in lengths]
    monkeypatch.setattr(engine, "BATCH_SIZES", (16,))
    assert replies(tiny, lengths) == alone
    assert [(reason, len(tokens)) for reason, tokens, _ in alone] == [("length", 12)] * 4 + [("length", 6)]


def test_a_stop_string_is_cut_from_the_text_but_its_tokens_count(tiny):
    [(_, tokens, text)] = replies(tiny, [5])
    stop = b",%d,%d," % (tokens[1], tokens[2])
    assert replies(tiny, [5], (stop,)) == [("stop", tokens[:3], text.partition(stop)[0])]


@pytest.mark.parametrize(
    ("chances", "temperature", "expected"),
    [
        ([0.6, 0.3, 0.06, 0.04], 1, [0.625, 0.3125, 0.0625, 0]),  # top-p
        ([0.9, 0.04, 0.03, 0.03], 100, [1, 0, 0, 0]),  # min-p, which comes before temperature
        ([0.6, 0.4, 0, 0], 0.5, [9 / 13, 4 / 13, 0, 0]),
        ([0.4, 0.6, 0, 0], 0, [0, 1, 0, 0]),
    ],
)
def test_sampling_follows_llama_cpp(chances, temperature, expected):
    logits = torch.tensor(chances + [0] * 60).log().expand(1000, -1)
    tokens = sampling.sample(logits, torch.full([1000], float(temperature)), torch.arange(1000) / 1000)
    assert (tokens.bincount(minlength=4) / 1000).tolist() == pytest.approx(expected, abs=0.002)


def test_only_a_forbidden_token_is_drawn_again():
    logits, only_3_and_33 = torch.arange(64.0).expand(2, -1), torch.tensor([[8, 2]] * 2, dtype=torch.int32)
    tokens = sampling.constrain(torch.tensor([3, 63]), logits, only_3_and_33, torch.ones(2), torch.zeros(2))
    assert tokens.tolist() == [3, 33]
