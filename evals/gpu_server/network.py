"""A Llama network over a flat batch of rows. A row is a token, its sequence's slot and its position."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import gguf
import torch
from torch.nn import functional

PAGE = 64  # tokens
SLOTS = 1024  # slot 0 and page 0 belong to the rows that pad a batch
BATCH_SIZES = (32, 128, 256, 512, 768, 1024, 1280, 1536, 2048, 2560, 3072, 4096)


def attend(
    queries: torch.Tensor, cache: torch.Tensor, pages: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor:
    """Each row attends to its own pages, up to its position."""
    outputs = []
    for query, own, position in zip(queries, pages, positions.tolist(), strict=True):
        keys, values = cache[own[: position // PAGE + 1]].flatten(0, 1)[: position + 1].permute(1, 2, 0, 3)
        grouped = query.unflatten(0, (len(keys), -1))
        outputs.append(functional.scaled_dot_product_attention(grouped, keys, values).flatten(0, 1))
    return torch.stack(outputs)


class Network:
    """`page_table[slot]` lists a sequence's pages of the cache, and is the caller's to fill."""

    def __init__(self, file: gguf.GGUFReader, device: str, context: int, cache_bytes: float) -> None:
        def setting(name: str) -> int:
            return file.fields[f"llama.{name}"].contents()

        self.device, self.context = device, context
        self._dtype = torch.bfloat16 if device == "cuda" else torch.float32
        self._heads, self._kv_heads = setting("attention.head_count"), setting("attention.head_count_kv")
        self._epsilon, width = setting("attention.layer_norm_rms_epsilon"), setting("rope.dimension_count")
        self._load(file.tensors, setting("block_count"))

        speeds = setting("rope.freq_base") ** -(torch.arange(0, width, 2) / width)
        self._turns = torch.exp(1j * torch.outer(torch.arange(context), speeds)).to(device)
        page = torch.Size((PAGE, 2, self._kv_heads, width))
        self.page_count = int(cache_bytes // (len(self._layers) * page.numel() * self._dtype.itemsize))
        self._cache = torch.empty(len(self._layers), self.page_count, *page, dtype=self._dtype, device=device)
        self.page_table = torch.zeros(SLOTS, -(-context // PAGE), dtype=torch.int32)
        self._table = self.page_table.to(device)
        self._graphs: dict[int, tuple[torch.cuda.CUDAGraph, torch.Tensor, torch.Tensor]] = {}
        self._attend = attend
        if device == "cuda":
            from evals.gpu_server import attention

            self._attend = attention.attend
            self.page_table = self.page_table.pin_memory()

    def _load(self, tensors: Sequence[gguf.ReaderTensor], layers: int) -> None:
        def dequantise(tensor: gguf.ReaderTensor) -> tuple[str, torch.Tensor]:
            values = torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type), device=self.device)
            return tensor.name.removesuffix(".weight"), values

        def joined(layer: int, names: str) -> torch.Tensor:
            weight = torch.cat([weights.pop(f"blk.{layer}.{name}") for name in names.split()])
            return weight if weight.ndim == 1 else weight.to(self._dtype).T

        with ThreadPoolExecutor(4) as pool:
            weights = dict(pool.map(dequantise, tensors))
        parts = "attn_norm", "attn_q attn_k attn_v", "attn_output", "ffn_norm", "ffn_gate ffn_up", "ffn_down"
        self._layers = [[joined(layer, names) for names in parts] for layer in range(layers)]
        self._embedding, self._last_norm = weights["token_embd"], weights["output_norm"]
        # bfloat16 would round a logit to the nearest eighth.
        self._output = self._embedding.to(torch.float16 if self.device == "cuda" else torch.float32).T

    def record_graphs(self) -> None:
        """Launching the kernels one by one takes longer than running them."""
        pool = torch.cuda.graph_pool_handle()
        for size in reversed(BATCH_SIZES):
            rows, graph = torch.zeros(3, size, dtype=torch.int32, device="cuda"), torch.cuda.CUDAGraph()
            self._forward(rows)
            with torch.cuda.graph(graph, pool):
                self._graphs[size] = graph, rows, self._forward(rows)

    def upload(self, values: object, dtype: torch.dtype) -> torch.Tensor:
        """Copy to the device without waiting for the work that is queued there."""
        tensor = torch.as_tensor(values, dtype=dtype)
        return tensor.pin_memory().cuda(non_blocking=True) if self.device == "cuda" else tensor

    def logits(self, rows: Sequence[Sequence[int]], wanted: Sequence[int]) -> torch.Tensor:
        """Run `rows`, given as (tokens, slots, positions), and return the logits after the `wanted` ones."""
        self._table.copy_(self.page_table, non_blocking=True)
        batch = self.upload(rows, torch.int32)
        if self._graphs:
            count = batch.shape[1]
            graph, padded, hidden = self._graphs[min(size for size in self._graphs if size >= count)]
            padded.zero_()[:, :count] = batch
            graph.replay()
        else:
            hidden = self._forward(batch)
        hidden = self._normed(hidden[self.upload(wanted, torch.int64)], self._last_norm)
        return hidden.to(self._output.dtype) @ self._output

    def _forward(self, rows: torch.Tensor) -> torch.Tensor:
        tokens, slots, positions = rows
        pages, turns = self._table[slots], self._turns[positions, None]
        places = self._table[slots, positions // PAGE].long() * PAGE + positions % PAGE
        hidden = self._embedding[tokens]
        for layer, cache in zip(self._layers, self._cache, strict=True):
            attention_norm, to_heads, from_heads, feed_norm, widen, narrow = layer
            heads = self._normed(hidden, attention_norm).to(self._dtype) @ to_heads
            heads = heads.unflatten(1, (self._heads + 2 * self._kv_heads, -1))
            turning = heads[:, : -self._kv_heads].unflatten(2, (-1, 2))  # GGUF pairs adjacent columns
            turning.copy_(torch.view_as_real(torch.view_as_complex(turning.float()) * turns))
            cache.flatten(0, 1)[places] = heads[:, self._heads :].unflatten(1, (2, -1))
            hidden += self._attend(heads[:, : self._heads], cache, pages, positions).flatten(1) @ from_heads
            gate, up = (self._normed(hidden, feed_norm).to(self._dtype) @ widen).chunk(2, dim=1)
            hidden += (functional.silu(gate) * up) @ narrow
        return hidden

    def _normed(self, hidden: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(hidden, weight.shape, weight, self._epsilon)
