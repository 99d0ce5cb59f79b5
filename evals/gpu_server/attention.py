"""Attention over the paged cache, as one Triton kernel for prompt and reply tokens alike."""

import torch
import triton
import triton.language as tl


def attend(
    queries: torch.Tensor, cache: torch.Tensor, pages: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor:
    """The GPU's version of `network.attend`."""
    rows, heads, width = queries.shape
    _, page, _, kv_heads, _ = cache.shape
    output = queries.new_empty(queries.shape)
    strides = queries.stride(0), pages.stride(0)
    shape = kv_heads, heads // kv_heads, width, page
    _attend[rows, kv_heads](queries, cache, pages, positions, output, *strides, *shape, num_warps=2)
    return output


@triton.jit
def _attend(
    queries,
    cache,
    pages,
    positions,
    output,
    query_stride,
    page_stride,
    KV_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    WIDTH: tl.constexpr,
    PAGE: tl.constexpr,
):
    row, kv_head = tl.program_id(0), tl.program_id(1)
    member = tl.arange(0, 16)[:, None]  # the heads that share keys, padded to the least that tl.dot takes
    column = tl.arange(0, WIDTH)[None, :]
    place = tl.arange(0, PAGE)
    in_row = (kv_head * GROUP + member) * WIDTH + column
    in_page = (place[:, None] * 2 * KV_HEADS + kv_head) * WIDTH + column
    query = tl.load(queries + row * query_stride + in_row, member < GROUP, 0.0)
    length = tl.load(positions + row) + 1

    peak = tl.full([16], float("-inf"), tl.float32)
    total = tl.zeros([16], tl.float32)
    mixed = tl.zeros([16, WIDTH], tl.float32)
    for start in range(0, length, PAGE):
        page = tl.load(pages + row * page_stride + start // PAGE).to(tl.int64)
        address = cache + page * (PAGE * 2 * KV_HEADS * WIDTH) + in_page
        seen = start + place < length
        keys = tl.load(address, seen[:, None], 0.0)
        values = tl.load(address + KV_HEADS * WIDTH, seen[:, None], 0.0)
        scores = tl.where(seen[None, :], tl.dot(query, tl.trans(keys)) * WIDTH**-0.5, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - new_peak[:, None])
        decay = tl.exp(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        mixed = mixed * decay[:, None] + tl.dot(weights.to(values.dtype), values)
        peak = new_peak
    tl.store(output + row * (KV_HEADS * GROUP * WIDTH) + in_row, mixed / total[:, None], member < GROUP)
