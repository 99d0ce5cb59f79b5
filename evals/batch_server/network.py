"""A Llama network over a flat batch of tokens. Each token's keys and values go to one slot of the cache."""

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import gguf
import numpy as np

_HEAD, _LANES = 64, 8
_COMPILE = "gcc -Ofast -march=native -fPIC -c"


class Run(NamedTuple):
    """New tokens of one sequence, and the slots of that whole sequence, which end with theirs."""

    tokens: Sequence[int]
    slots: Sequence[int]


class _Matrix(NamedTuple):
    packed: np.ndarray
    offset: float = 8.0

    def times(self, values: np.ndarray, onto: np.ndarray | None = None) -> np.ndarray:
        columns = _LANES * len(self.packed)
        out = np.zeros((len(values), columns), np.float32) if onto is None else onto
        _call("multiply", values, *values.shape, self.packed, columns, self.offset, out)
        return out


class Network:
    def __init__(self, file: gguf.GGUFReader, context: int, cache_bytes: float) -> None:
        def setting(name: str) -> int:
            return file.fields[f"llama.{name}"].contents()

        def part(layer: int, names: str) -> np.ndarray | _Matrix:
            joined = np.concatenate([tensors[f"blk.{layer}.{name}"] for name in names.split()])
            return joined if joined.ndim == 1 else _four_bit(joined)

        tensors = {tensor.name.removesuffix(".weight"): np.array(tensor.data) for tensor in file.tensors}
        parts = "attn_norm", "attn_q attn_k attn_v", "attn_output", "ffn_norm", "ffn_gate ffn_up", "ffn_down"
        self._layers = [[part(layer, names) for names in parts] for layer in range(setting("block_count"))]
        self._embedding, self._last_norm = tensors["token_embd"], tensors["output_norm"]
        self._output = _eight_bit(self._embedding)
        self._heads = setting("attention.head_count"), setting("attention.head_count_kv")
        self._epsilon = setting("attention.layer_norm_rms_epsilon")
        speeds = setting("rope.freq_base") ** -(np.arange(0, _HEAD, 2) / _HEAD)
        self._turns = np.exp(1j * np.outer(np.arange(context), speeds)).astype(np.complex64)

        slot = 2 * self._heads[1] * _HEAD
        self.slot_count = int(cache_bytes // (2 * slot * len(self._layers)))
        self.context = min(context, self.slot_count)
        self._cache = np.empty((len(self._layers), self.slot_count, slot), np.float16)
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
            _call("attend", heads, rows, *self._heads, cache, slots, starts, lengths, mixed)
            from_heads.times(mixed, onto=state)
            wide = widen.times(self._normed(state, feed_norm))
            gated = np.empty((rows, wide.shape[1] // 2), np.float32)
            _call("gate", wide, *gated.shape, gated)
            narrow.times(gated, onto=state)
        self._states[slots[starts + positions]] = self._normed(state, self._last_norm)

    def logits(self, slots: Sequence[int]) -> np.ndarray:
        """Of the token after each of these."""
        high, low = self._output
        states = self._states[slots]
        return low.times(states, onto=high.times(states))

    def _normed(self, state: np.ndarray, weight: np.ndarray) -> np.ndarray:
        out = np.empty_like(state)
        _call("normalise", state, *state.shape, weight, self._epsilon, out)
        return out


def _four_bit(data: np.ndarray) -> _Matrix:
    blocks = data.reshape(len(data), -1, 18)
    return _Matrix(_packed(blocks[..., 2:], _scales(blocks)))


def _eight_bit(data: np.ndarray) -> tuple[_Matrix, _Matrix]:
    """Two matrices that add up to it exactly: of each weight's high bits, and of its low bits."""
    blocks = data.reshape(len(data), -1, 34)
    unsigned, scales = blocks[..., 2:] ^ 128, _scales(blocks)
    high, low = (half[..., :16] | half[..., 16:] << 4 for half in (unsigned >> 4, unsigned & 15))
    return _Matrix(_packed(high, 16 * scales)), _Matrix(_packed(low, scales), offset=0.0)


def _scales(blocks: np.ndarray) -> np.ndarray:
    return blocks[..., :2].copy().view(np.float16)[..., 0].astype(np.float32)


def _packed(nibbles: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """As the kernels' `Weights`, by 8 columns and then by block. It starts on a cache line."""
    tiles, blocks = len(scales) // _LANES, scales.shape[1]
    memory = np.empty(tiles * blocks * 160 + 64, np.uint8)
    packed = memory[-memory.ctypes.data % 64 :][: memory.size - 64].reshape(tiles, blocks, 160)
    packed[..., :128] = (
        nibbles.reshape(tiles, _LANES, blocks, 4, 4).transpose(0, 2, 3, 1, 4).reshape(tiles, -1, 128)
    )
    packed[..., 128:] = scales.reshape(tiles, _LANES, blocks).swapaxes(1, 2).copy().view(np.uint8)
    return packed


def _call(kernel: str, *arguments: np.ndarray | float) -> None:
    def for_c(value: np.ndarray | float) -> object:
        if isinstance(value, np.ndarray):
            return ctypes.c_void_p(value.ctypes.data)
        return ctypes.c_float(value) if isinstance(value, float) else value

    getattr(_kernels(), kernel)(*map(for_c, arguments))


@functools.cache
def _kernels() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        compiled, library = Path(folder, "kernels.o"), Path(folder, "kernels.so")
        subprocess.run([*_COMPILE.split(), Path(__file__).with_name("kernels.c"), "-o", compiled], check=True)
        # Linked with -Ofast, the library would turn off subnormal floats for the whole process that loads it.
        subprocess.run(["gcc", "-shared", compiled, "-o", library, "-lmvec", "-lm"], check=True)
        return ctypes.CDLL(str(library))
