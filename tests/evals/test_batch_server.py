import asyncio
import sys
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_features__

gguf = pytest.importorskip("gguf")

from evals.batch_server import engine, network, sampling  # noqa: E402

needs_kernels = pytest.mark.skipif(not __cpu_features__.get("AVX2"), reason="the kernels need AVX2")

WORDS, WIDTH, HEAD, LAYERS = 64, 128, 64, 2
VOCABULARY = SimpleNamespace(ends=frozenset(), pieces=[b"%d," % token for token in range(WORDS)])


@pytest.fixture
def tiny(tmp_path):
    """Makes a network of random weights, with a cache of 300 tokens."""
    writer = gguf.GGUFWriter(tmp_path / "tiny.gguf", "llama")
    writer.add_block_count(LAYERS)
    writer.add_head_count(2)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(1e4)
    rows = dict.fromkeys(["attn_q", "attn_output", "ffn_gate", "ffn_up", "ffn_down"], WIDTH)
    rows |= {"attn_k": HEAD, "attn_v": HEAD}
    random, kinds = np.random.default_rng(0), gguf.GGMLQuantizationType

    def add_matrix(name, height, kind):
        weights = random.standard_normal((height, WIDTH), np.float32) / 8
        writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)

    for layer in range(LAYERS):
        for name, height in rows.items():
            add_matrix(f"blk.{layer}.{name}", height, kinds.Q4_0)
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(WIDTH, np.float32))
    add_matrix("token_embd", WORDS, kinds.Q8_0)
    writer.add_tensor("output_norm.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return lambda: network.Network(gguf.GGUFReader(tmp_path / "tiny.gguf"), 256, 300 * LAYERS * 4 * HEAD)


def replies(tiny, lengths, stops=()):
    """Also gives the count of tokens that were computed."""

    async def generate():
        batcher = engine.Engine(tiny(), VOCABULARY)
        jobs = [engine.Job(Random(n).choices(range(WORDS), k=n), 12, 1.0, Random(n), stops) for n in lengths]
        async with asyncio.TaskGroup() as group:
            running = group.create_task(batcher.run())
            await asyncio.gather(*map(batcher.generate, jobs))
            running.cancel()
        return [(job.finish.result(), job.tokens, bytes(job.text)) for job in jobs], batcher.computed

    return asyncio.run(generate())


@needs_kernels
def test_a_reply_is_the_same_alone_as_queued_batched_and_read_in_chunks(tiny, monkeypatch):
    lengths = [5, 60, 130, 20, 250]
    alone = [replies(tiny, [length])[0][0] for length in lengths]
    monkeypatch.setattr(engine, "BATCH", 16)
    assert replies(tiny, lengths)[0] == alone
    assert [(reason, len(tokens)) for reason, tokens, _ in alone] == [("length", 12)] * 4 + [("length", 6)]


@needs_kernels
def test_loading_the_kernels_leaves_the_process_its_subnormal_floats(tiny):
    replies(tiny, [5])
    assert sys.float_info.min / 2 > 0


@needs_kernels
def test_equal_requests_are_computed_once(tiny):
    once, computed = replies(tiny, [40])
    assert replies(tiny, [40] * 3) == (once * 3, computed)


@needs_kernels
def test_a_stop_string_is_cut_from_the_text_but_its_tokens_count(tiny):
    [(_, tokens, text)], _ = replies(tiny, [5])
    stop = b",%d,%d," % (tokens[1], tokens[2])
    assert replies(tiny, [5], (stop,))[0] == [("stop", tokens[:3], text.partition(stop)[0])]


@needs_kernels
def test_the_four_bit_product_is_that_of_the_unpacked_weights():
    random, kind = np.random.default_rng(0), gguf.GGMLQuantizationType.Q4_0
    weights = gguf.quantize(random.standard_normal((32, WIDTH), np.float32), kind)
    values = random.standard_normal((11, WIDTH), np.float32)
    expected = values @ gguf.dequantize(weights, kind).T
    assert network._four_bit(weights).times(values) == pytest.approx(expected, abs=0.3)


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
    options = sampling.likeliest(np.log(np.array(chances + [0] * 60) + 1e-30))
    tokens = [sampling.sample(options, temperature, draw / 1000) for draw in range(1000)]
    assert (np.bincount(tokens, minlength=4) / 1000).tolist() == pytest.approx(expected, abs=0.002)
