"""Runs the arms of an experiment. Each has a run folder of its own, which experiments share and resume."""

import argparse
import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from hybrid_icfa import Budget, Strategy
from hybrid_icfa.cli.loading import load_model
from hybrid_icfa.evaluation import Problem, evaluate, read_run
from hybrid_icfa.evaluation.plan import OwnStrategy
from hybrid_icfa.evaluation.records import Attempt
from hybrid_icfa.evaluation.tasks import load_task
from hybrid_icfa.evaluation.tasks.kinds import Split


@dataclass(frozen=True)
class Arm:
    """One method on one task. `adapt` changes what it is asked, as by rewording the prompt."""

    task: str
    name: str
    strategy: Strategy | OwnStrategy
    budget: Budget
    problems: int
    split: Split = "test"
    adapt: Callable[[Problem], Problem] | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.task, self.name


Results = dict[tuple[str, str], list[Attempt]]  # by task and arm, each in the problems' order

_load_model = functools.cache(load_model)


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    flags.add_argument("--model", help="by default the embedded SmolLM2-360M")
    flags.add_argument("--base-url")
    flags.add_argument("--data-dir", type=Path, help="the public data, if it is not to be downloaded")
    flags.add_argument("--out", type=Path, default=Path("runs"), help="holds a run folder for each arm")
    flags.add_argument("--limit", type=int, help="fewer problems than the experiment's own number")
    flags.add_argument("--concurrency", type=int, default=8, help="problems at once")
    flags.add_argument("--only", default="*", help="run the arms that match TASK/NAME, and report nothing")
    flags.add_argument("--stored", action="store_true", help="run nothing, and report on what --out holds")
    return flags


def problems_of(arm: Arm, options: argparse.Namespace) -> list[Problem]:
    limit = min(arm.problems, options.limit or arm.problems)
    problems = load_task(arm.task, limit=limit, split=arm.split, data_dir=options.data_dir)
    return [arm.adapt(problem) for problem in problems] if arm.adapt else problems


def run_arms(arms: Sequence[Arm], options: argparse.Namespace) -> Results:
    for arm in () if options.stored else arms:
        if fnmatch("/".join(arm.key), options.only):
            _run(arm, options)
    if options.only != "*":
        sys.exit()
    return {arm.key: _stored(arm, options) for arm in arms}


def _run(arm: Arm, options: argparse.Namespace) -> None:
    evaluate(
        problems_of(arm, options),
        {arm.name: arm.strategy},
        model=_load_model(options.model, options.base_url),
        out=options.out / arm.task / arm.name,
        task=arm.task,
        budget=arm.budget,
        concurrency=options.concurrency,
    )
    print(f"finished {arm.name} on {arm.task}", file=sys.stderr)


def _stored(arm: Arm, options: argparse.Namespace) -> list[Attempt]:
    setup, stored = read_run(options.out / arm.task / arm.name)
    attempts = sorted(stored, key=lambda attempt: attempt.position)
    if len(attempts) < setup.problems:
        sys.exit(f"{arm.name} on {arm.task} has only {len(attempts)} of its {setup.problems} problems")
    if failed := [attempt.error for attempt in attempts if attempt.error]:
        print(
            f"{arm.name} on {arm.task}: {len(failed)} failed and count as wrong: {failed[0]}", file=sys.stderr
        )
    return attempts
