"""Tries each method with every wording and temperature on the tuning split, to fill in `methods.BEST`."""

from dataclasses import replace
from functools import partial

from evals.claims import methods
from evals.claims.arms import Arm, parser, run_arms
from evals.claims.measures import per_solve, print_table

TEMPERATURES = (0.5, 0.8, 1.1)
CANDIDATES = 32


def _arm(task: str, method: str, wording: str, temperature: float) -> Arm:
    arm = methods.tuned(
        task, method, f"tune-{method}-{wording}-{temperature}", CANDIDATES, temperature=temperature
    )
    return replace(arm, split="tune", adapt=partial(methods.reworded, methods.WORDINGS[wording]))


if __name__ == "__main__":
    flags = parser(__doc__)
    flags.add_argument("--task", choices=tuple(methods.EQUAL_COST), default="commongen-lite")
    options = flags.parse_args()
    for method in methods.BEST:
        grid = {w: [_arm(options.task, method, w, heat) for heat in TEMPERATURES] for w in methods.WORDINGS}
        results = run_arms([arm for row in grid.values() for arm in row], options)
        rows = [[wording, *(per_solve(results[arm.key]) for arm in row)] for wording, row in grid.items()]
        print_table(f"{method}: cost per solve", ["Wording", *map(str, TEMPERATURES)], rows)
