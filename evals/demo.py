"""Runs `make demo` once for each seed, and reports its passes, steps, time and memory.

    python evals/demo.py [FIRST_SEED]

Run `make demo` once before, so that the set-up and the download are not timed.
"""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from hybrid_icfa.evaluation.report.statistics import wilson

SEEDS = 10
STEPS = ("1 generate", "2 criteria", "3 evaluate", "4 refine")


class Run(NamedTuple):
    passed: bool
    all_steps: bool
    seconds: float
    text: str


def run_demo(seed: int) -> Run:
    started = time.monotonic()
    command = ["make", "--silent", "demo", f"SEED={seed}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False)
    all_steps = all(step in done.stderr for step in STEPS)
    return Run(done.returncode == 0, all_steps, time.monotonic() - started, done.stdout.strip())


def main(first_seed: int = 0) -> None:
    runs = []
    for seed in range(first_seed, first_seed + SEEDS):
        runs.append(run := run_demo(seed))
        print(f"seed {seed}: passed={run.passed} all_steps={run.all_steps} {run.seconds:.0f} s {run.text!r}")
    seconds = [run.seconds for run in runs]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    passes = sum(run.passed for run in runs)
    low, high = wilson(passes, SEEDS)
    print(f"passed: {passes} of {SEEDS} (95% Wilson interval: {low:.0%} to {high:.0%})")
    print(f"showed all four steps: {sum(run.all_steps for run in runs)} of {SEEDS}")
    print(f"seconds: median {statistics.median(seconds):.0f}, longest {max(seconds):.0f}")
    print(f"peak memory: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
