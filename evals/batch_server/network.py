"""A Llama network over a flat batch of tokens. Each token's keys and values go to one slot of the cache."""

from collections.abc import Sequence
from typing import NamedTuple

import gguf
import numpy as np

from evals.batch_server.kernels import call

_HEAD, _COLUMNS = 64, 32


class Run(NamedTuple):
    """New tokens of one sequence, and the slots of that whole sequence, which end with theirs."""

    tokens: Sequence[int]
    slots: Sequence[int]


class _Matrix(NamedTuple):
    packed: np.ndarray
    bits: int

    def times(self, values: np.ndarray, onto: np.ndarray | None = None) -> np.ndarray:
        columns = _COLUMNS * len(self.packed)
        out = np.zeros((len(values), columns), np.float32) if onto is None else onto
        call("multiply", values, *values.shape, self.packed, self.bits, columns, out)
        return out


class Network:
    def __init__(self, file: gguf.GGUFReader, context: int, cache_bytes: float) -> None:
        def setting(name: str) -> int:
            return file.fields[f"llama.{name}"].contents()

        def part(layer: int, names: str) -> np.ndarray | _Matrix:
            joined = np.concatenate([tensors[f"blk.{layer}.{name}"] for name in names.split()])
            return joined if joined.ndim == 1 else _matrix(joined, 4)

        tensors = {tensor.name.removesuffix(".weight"): np.array(tensor.data) for tensor in file.tensors}
        parts = "attn_norm", "attn_q attn_k attn_v", "attn_output", "ffn_norm", "ffn_gate ffn_up", "ffn_down"
        self._layers = [[part(layer, names) for names in parts] for layer in range(setting("block_count"))]
        self._embedding, self._last_norm = tensors["token_embd"], tensors["output_norm"]
        self._output = _matrix(self._embedding, 8)
        self._heads = setting("attention.head_count"), setting("attention.head_count_kv")
        self._epsilon = setting("attention.layer_norm_rms_epsilon")
        speeds = setting("rope.freq_base") ** -(np.arange(0, _HEAD, 2) / _HEAD)
        self._turns = np.exp(1j * np.outer(np.arange(context), speeds)).astype(np.complex64)

        slot = 2 * self._heads[1] * _HEAD
        self.slot_count = int(cache_bytes // (2 * slot * len(self._layers)))
        self.context = min(context, self.slot_count)
        self._cache = np.empty((len(self._layers), self._heads[1], self.slot_count, 2 * _HEAD), np.float16)
        self._states = np.empty((self.slot_count, len(self._last_norm)), np.float32)

    def read(self, runs: Sequence[Run]) -> None:
        """Fill the new tokens' slots. A run may rest on slots that another run of the batch fills."""
        counts, totals = [len(run.tokens) for run in runs], [len(run.slots) for run in runs]
        slots = np.concatenate([run.slots for run in runs], dtype=np.int32)
        starts = np.repeat(np.cumsum([0, *totals[:-1]]), counts).astype(np.int32)
        positions = np.concatenate([np.arange(t - c, t) for c, t in zip(counts, totals, strict=True)])
        lengths, turns = (positions + 1).astype(np.int32), self._turns[positions, None]
        tokens = np.concatenate([run.tokens for run in runs])
        state = gguf.dequantize(self._embedding[tokens], gguf.GGMLQuantizationType.Q8_0)
        rows, mixed = len(state), np.empty_like(state)
        for layer, cache in zip(self._layers, self._cache, strict=True):
            attention_norm, to_heads, from_heads, feed_norm, widen, narrow = layer
            heads = to_heads.times(self._normed(state, attention_norm))
            heads.view(np.complex64).reshape(rows, -1, _HEAD // 2)[:, : sum(self._heads)] *= turns
            call("attend", heads, rows, *self._heads, cache, self.slot_count, slots, starts, lengths, mixed)
            from_heads.times(mixed, onto=state)
            wide = widen.times(self._normed(state, feed_norm))
            gated = np.empty((rows, wide.shape[1] // 2), np.float32)
            call("gate", wide, *gated.shape, gated)
            narrow.times(gated, onto=state)
        self._states[slots[starts + positions]] = self._normed(state, self._last_norm)

    def logits(self, slots: Sequence[int]) -> np.ndarray:
        """Of the token after each of these."""
        return self._output.times(self._states[slots])

    def _normed(self, state: np.ndarray, weight: np.ndarray) -> np.ndarray:
        out = np.empty_like(state)
        call("normalise", state, *state.shape, weight, self._epsilon, out)
        return out


def _matrix(data: np.ndarray, bits: int) -> _Matrix:
    """Q4_0 or Q8_0 as the kernels' `Weights`, by 32 columns and then by block. It starts on a cache line."""
    blocks = data.reshape(len(data) // _COLUMNS, _COLUMNS, -1, 2 + 4 * bits).swapaxes(1, 2)
    shape = blocks.shape[:2]
    memory = np.empty(data.size + 64, np.uint8)
    packed = memory[-memory.ctypes.data % 64 :][: data.size].reshape(*shape, -1)
    packed[..., : 2 * _COLUMNS] = blocks[..., :2].reshape(*shape, -1)
    quads = (blocks[..., 2:] ^ (128 if bits == 8 else 0)).view(np.uint32)  # 8-bit weights are stored signed
    packed[..., 2 * _COLUMNS :] = quads.swapaxes(2, 3).copy().view(np.uint8).reshape(*shape, -1)
    return _Matrix(packed, bits)
