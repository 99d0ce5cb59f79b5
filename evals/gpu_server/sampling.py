"""llama.cpp's default sampling: top-k, top-p, min-p and only then temperature."""

import torch

TOP_K, TOP_P, MIN_P = 40, 0.95, 0.05


def sample(logits: torch.Tensor, temperatures: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
    """One token for each row, given its draw from [0, 1). A temperature of 0 takes the likeliest."""
    best, tokens = logits.topk(TOP_K)
    best = best.float() - best[:, :1]
    chances = best.softmax(1)
    kept = (chances.cumsum(1) - chances < TOP_P) & (best.exp() >= MIN_P)
    totals = ((best / temperatures.clamp(min=1e-6)[:, None]).exp() * kept).cumsum(1)
    ranks = (totals < draws[:, None] * totals[:, -1:]).sum(1) * (temperatures > 0)
    return tokens.gather(1, ranks[:, None])[:, 0]


def constrain(
    tokens: torch.Tensor,
    logits: torch.Tensor,
    bitmask: torch.Tensor,
    temperatures: torch.Tensor,
    draws: torch.Tensor,
) -> torch.Tensor:
    """Keep each token that its row of the bitmask allows, and draw again where it does not."""
    bits = torch.arange(8, dtype=torch.uint8, device=bitmask.device)
    allowed = (bitmask.view(torch.uint8)[:, :, None] >> bits & 1).flatten(1)[:, : logits.shape[1]].bool()
    redrawn = sample(logits.where(allowed, -torch.inf), temperatures, draws)
    return tokens.where(allowed.gather(1, tokens[:, None])[:, 0], redrawn)
