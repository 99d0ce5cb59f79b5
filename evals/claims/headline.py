"""`hybrid` against best-of-100 and `retry` on CommonGen. All three stop at their first pass.

With --concurrency 1, on an idle machine, the seconds are one search's wall time.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from evals.claims import methods
from evals.claims.arms import Results, parser, run_arms
from evals.claims.measures import (
    Attempts,
    Floats,
    costs,
    estimate,
    lead,
    numbers,
    per_solve,
    per_solve_ratio,
    print_table,
    seconds,
    share,
    solved,
)
from hybrid_icfa import Result
from hybrid_icfa.evaluation import Problem

TASKS = ("commongen-8", "commongen-lite")
ARMS = [arm for task in TASKS for arm in methods.main_arms(task)]


def cost_to_match(spent: Floats, solves: Floats, their_spent: Floats, their_solves: Floats) -> float:
    """Our mean cost, if each search gives up at the least cost that still solves as many, over theirs."""
    needed, successes = int(their_solves.sum()), np.sort(spent[solves != 0])
    if not 0 < needed <= successes.size:
        return math.nan
    return float(np.minimum(spent, successes[needed - 1]).mean() / their_spent.mean())


def _against(ours: Attempts, theirs: Attempts) -> list[tuple[str, str]]:
    sixteen = 16 * costs(theirs).sum() / sum(attempt.usage.requests for attempt in theirs)
    columns = costs(ours), solved(ours), costs(theirs), solved(theirs)
    return [
        ("Cost to match its accuracy, as a share of its cost", estimate(cost_to_match, *columns)),
        (
            "The same for best-of-100 itself, as a control",
            estimate(cost_to_match, *columns[2:], *columns[2:]),
        ),
        (f"Solved within the cost of 16 samples ({sixteen:.0f})", share(solved(ours, sixteen))),
        ("The same, less its accuracy, in points", lead(solved(ours, sixteen), solved(theirs))),
        ("Cost per solve, as a share of its own", per_solve_ratio(ours, theirs)),
        ("Seconds per solve, as a share of its own", per_solve_ratio(ours, theirs, seconds)),
    ]


def _row(name: str, attempts: Attempts) -> list[str]:
    completion, prompt = np.mean(
        [(a.usage.completion_tokens, a.usage.prompt_tokens) for a in attempts], axis=0
    )
    tokens = f"{completion:,.0f} + {prompt:,.0f}"
    return [name, share(solved(attempts)), tokens, per_solve(attempts), per_solve(attempts, seconds, 1)]


def _rate_fluency(cache: Path, problems: Sequence[Problem], results: Sequence[Result]) -> list[float | None]:
    from evals.claims.fluency import scores

    passes = [result.text for result in results if result.passed]
    rated = iter(scores(passes, cache_file=cache))
    return [next(rated) if result.passed else None for result in results]


def _fluency(ours: Attempts, theirs: Attempts) -> list[tuple[str, str]]:
    """On the problems that both solved, since some sets of words make any sentence unlikely."""
    both = np.flatnonzero(solved(ours) & solved(theirs))[:100]
    mine, other = (numbers(side, "fluency")[both] for side in (ours, theirs))
    return [
        (f"SLOR by GPT-2, {both.size} pairs", f"{mine.mean():.2f} against {other.mean():.2f}"),
        ("The same, ours less theirs", estimate(lambda a, b: a.mean() - b.mean(), mine, other)),
    ]


def draw(results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "axes.spines.top": False}
    tasks = list(dict.fromkeys(task for task, _ in results))
    figure, panels = plt.subplots(1, len(tasks), figsize=(9, 3.4), sharey=True, squeeze=False)
    for task, panel in zip(tasks, panels[0], strict=True):
        for name, colour in (("hybrid", "#0b6bcb"), ("best-of-100", "#d9730d"), ("retry", "#6b7280")):
            if attempts := results.get((task, name)):
                limits = np.geomspace(30, costs(attempts).max(), 120)  # no further than it was run
                shares = [100 * solved(attempts, limit).mean() for limit in limits]
                panel.plot(limits, shares, colour, label=name, linewidth=2)
        panel.set(title=f"{task}, {len(results[task, 'hybrid'])} problems", xscale="log", ylim=(0, 102))
        panel.xaxis.set_major_formatter("{x:,.0f}")
        panel.set_xlabel("Cost allowed: completion + ¼ prompt tokens")
        panel.spines["right"].set_visible(False)
        panel.grid(alpha=0.25)
    panels[0, 0].set_ylabel("Solved, %")
    panels[0, 0].legend(frameon=False)
    figure.savefig(path, bbox_inches="tight", metadata={"Date": None})


if __name__ == "__main__":
    flags = parser(__doc__)
    flags.add_argument("--task", choices=TASKS, help="only this one")
    flags.add_argument("--no-retry", action="store_true", help="leave out retry")
    flags.add_argument("--fluency", action="store_true", help="rate the passes with GPT-2")
    flags.add_argument("--chart", type=Path, help="an SVG file for the curves")
    options = flags.parse_args()
    tasks = [options.task] if options.task else TASKS
    arms = [arm for arm in ARMS if arm.task in tasks and not (options.no_retry and arm.name == "retry")]
    if options.fluency:
        raters = {"fluency": partial(_rate_fluency, options.out / "fluency.jsonl")}
        arms = [arm if arm.name == "retry" else replace(arm, raters=raters) for arm in arms]
    results = run_arms(arms, options)
    for task in tasks:
        ours, theirs = results[task, "hybrid"], results[task, "best-of-100"]
        print_table(
            f"{task}, {len(ours)} problems",
            ["Method", "Solved", "Completion + prompt tokens", "Cost per solve", "Seconds per solve"],
            [_row(arm.name, results[arm.key]) for arm in arms if arm.task == task],
        )
        fluency = _fluency(ours, theirs) if options.fluency else []
        print_table("hybrid against best-of-100", ["Measure", "Value"], _against(ours, theirs) + fluency)
    if options.chart:
        draw(results, options.chart)
