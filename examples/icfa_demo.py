"""ICFA in one file: Algorithm 1, a toy text task, and a sparse-reward grid. Everything here is simulated.

    python examples/icfa_demo.py

It needs numpy and torch, and nothing from hybrid_icfa.
"""

import math
from typing import NamedTuple

import numpy as np
import torch

# 1. Algorithm 1


def focus_weights(scores: np.ndarray, rho: float = 0.5) -> np.ndarray:
    """Weights ∝ exp(β·score), at the largest β whose effective sample size is at least ρ of the batch."""
    gaps = scores - scores.max()  # so that exp cannot overflow
    if not gaps.any():
        return np.full(len(scores), 1 / len(scores))

    def weights_at(beta: float) -> np.ndarray:
        shares = np.exp(beta * gaps)
        return shares / shares.sum()

    # At `high` even the runner-up has no weight left, so a larger β would change nothing.
    low, high = 0.0, 37 / -gaps[gaps < 0].max()
    for _ in range(50):
        beta = (low + high) / 2
        weights = weights_at(beta)
        low, high = (beta, high) if 1 / (weights @ weights) >= rho * len(scores) else (low, beta)
    return weights_at(low)


# 2. Text: write 12 words that include 5 keywords. A word is an integer, and the model is a table of bigrams.

VOCABULARY, LENGTH, KEYWORDS = 128, 12, 5
BIGRAMS = 1.5 * np.random.default_rng(0).standard_normal((VOCABULARY, VOCABULARY))
PULL = 2.0  # how many logits the prompt adds to each keyword


def add_word(texts: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The proposal P0. `wanted` marks the keywords, and no word comes twice."""
    logits = BIGRAMS[texts[:, -1]] + PULL * wanted
    np.put_along_axis(logits, texts, -np.inf, axis=1)
    return np.column_stack([texts, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)])


def coverage(texts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The score S: the share of the keywords in each text."""
    return wanted[texts].sum(axis=-1) / KEYWORDS


def write(wanted: np.ndarray, rng: np.random.Generator, samples: int, loop: bool = False) -> np.ndarray:
    """The text with the top weight. Without `loop` that is just the top score: best-of-N."""
    texts = np.zeros((samples, 1), dtype=int)  # word 0 stands before every text
    for _ in range(LENGTH):
        if loop:  # the weights choose which prefixes get the next tokens
            texts = texts[rng.choice(samples, samples, p=focus_weights(coverage(texts, wanted)))]
        texts = add_word(texts, wanted, rng)
    return texts[focus_weights(coverage(texts, wanted)).argmax()]


def text_experiment(problems: int = 300) -> dict[str, float]:
    """Each method's share of the problems solved."""
    rng = np.random.default_rng(1)
    tasks = [np.append(False, rng.permutation(VOCABULARY - 1) < KEYWORDS) for _ in range(problems)]
    methods = {
        "best-of-100": (100, False),
        "ICFA, one round of 16 (= best-of-16)": (16, False),
        "ICFA, 16 reweighted after each word": (16, True),
    }
    return {
        name: float(np.mean([coverage(write(wanted, rng, *method), wanted) == 1 for wanted in tasks]))
        for name, method in methods.items()
    }


# 3. The grid: walk from one corner to the other. Only arriving pays.

SIZE, HORIZON, EPISODES = 10, 36, 16
STEP_LIMIT = 150_000
LEARNING_RATE = 0.01
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
PLACES = np.indices((SIZE, SIZE)).reshape(2, -1).T  # cells are numbered row by row
NEXT_CELL = np.clip(PLACES[:, None] + MOVES, 0, SIZE - 1) @ (SIZE, 1)
PROGRESS = PLACES.sum(axis=1) / (2 * SIZE - 2)  # 0 at the start and 1 at the goal
GOAL = SIZE * SIZE - 1
NEXT_CELL[GOAL] = GOAL


class Arm(NamedTuple):
    focus_on: str | None = None  # the episodes' score: "return" or "progress"
    shaped: bool = False  # pay for progress as a reward


ARMS = {
    "PPO": Arm(),
    "ICFA-PPO, scored by return": Arm(focus_on="return"),
    "ICFA-PPO, scored by progress": Arm(focus_on="progress"),
    "PPO, progress as shaped reward": Arm(shaped=True),
}


def walk(log_policy: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A batch of episodes, a row each: the cells visited, and the actions between them."""
    cells, actions = np.zeros((EPISODES, HORIZON + 1), dtype=int), np.zeros((EPISODES, HORIZON), dtype=int)
    for t in range(HORIZON):
        actions[:, t] = (log_policy[cells[:, t]] + rng.gumbel(size=(EPISODES, len(MOVES)))).argmax(axis=1)
        cells[:, t + 1] = NEXT_CELL[cells[:, t], actions[:, t]]
    return cells, actions


def advantages_of(rewards: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Generalised advantage estimates, with γ = 0.99 and λ = 0.95."""
    advantages = rewards + 0.99 * values[:, 1:] - values[:, :-1]
    for t in reversed(range(HORIZON - 1)):
        advantages[:, t] += 0.99 * 0.95 * advantages[:, t + 1]
    return advantages


def network(outputs: int) -> torch.nn.Module:
    return torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.Tanh(), torch.nn.Linear(32, outputs))


def steps_to_solve(arm: Arm, seed: int) -> float:
    """Train until 90% of a batch's episodes arrive. Infinite if STEP_LIMIT comes first."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    actor, critic = network(len(MOVES)), network(1)
    for head in (actor[-1], critic[-1]):  # start as a random walk that expects nothing
        torch.nn.init.zeros_(head.weight)
        torch.nn.init.zeros_(head.bias)
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=LEARNING_RATE)
    seen = torch.tensor(2 * PLACES / (SIZE - 1) - 1, dtype=torch.float32)
    steps = 0
    while steps < STEP_LIMIT:
        with torch.no_grad():
            log_policy, values = actor(seen).log_softmax(dim=1), critic(seen).squeeze(1).numpy()
        values[GOAL] = 0
        cells, actions = walk(log_policy.numpy(), rng)
        live, arrived = cells[:, :-1] != GOAL, cells[:, -1] == GOAL
        steps += int(live.sum())
        if arrived.mean() >= 0.9:
            return steps

        rewards = 1.0 * (live & (cells[:, 1:] == GOAL)) + arm.shaped * np.diff(PROGRESS[cells])
        advantages = advantages_of(rewards, values[cells])
        returns = torch.tensor((advantages + values[cells[:, :-1]])[live])
        advantages = (advantages - advantages[live].mean()) / (advantages[live].std() + 1e-8)
        if arm.focus_on:
            # All that ICFA adds: raise the likelihood of each episode by its weight. Equal weights add 0.
            scores = PROGRESS[cells[:, -1]] if arm.focus_on == "progress" else 1.0 * arrived
            advantages += EPISODES * focus_weights(scores)[:, None] - 1

        at, taken, gains = cells[:, :-1][live], actions[live], torch.tensor(advantages[live])
        for _ in range(4):
            ratio = (actor(seen).log_softmax(dim=1) - log_policy)[at, taken].exp()
            clipped = torch.minimum(ratio * gains, ratio.clamp(0.8, 1.2) * gains)
            loss = (critic(seen)[at, 0] - returns).square().mean() - clipped.mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return math.inf


# 4. Both experiments


def main(problems: int = 300, seeds: int = 9) -> None:
    torch.set_num_threads(1)
    print(f"Simulated text: all {KEYWORDS} keywords in {LENGTH} words, {problems} problems (± 95% interval)")
    for name, solved in text_experiment(problems).items():
        print(f"  {name:38}{solved:6.1%} ± {1.96 * math.sqrt(solved * (1 - solved) / problems):.1%}")

    print(f"Simulated {SIZE}×{SIZE} grid: steps to solve, median of {seeds} seeds (least to most)")
    for name, arm in ARMS.items():
        steps = [steps_to_solve(arm, seed) for seed in range(seeds)]
        print(f"  {name:38}{np.median(steps):6,.0f} ({min(steps):,.0f} to {max(steps):,.0f})")


if __name__ == "__main__":
    main()
