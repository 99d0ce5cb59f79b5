"""Works through the attempts that a run still lacks, a bounded number at a time."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hybrid_icfa.concurrency import on_calling_thread, together
from hybrid_icfa.evaluation.attempter import Attempter, Job, Start
from hybrid_icfa.evaluation.folder import CACHE, claimed, naming_failures, read_run
from hybrid_icfa.evaluation.journal import Attempts, Journal
from hybrid_icfa.evaluation.plan import Plan, require_extra
from hybrid_icfa.evaluation.records import Attempt
from hybrid_icfa.evaluation.report import Summary, write_report
from hybrid_icfa.models import Model
from hybrid_icfa.models.cache import Cache


@dataclass(frozen=True)
class Progress:
    """Attempts `done` of `total`, those of earlier runs included. `latest` is `None` at the start."""

    done: int
    total: int
    latest: Attempt | None = None


Watcher = Callable[[Progress], None]


async def run(
    plan: Plan,
    folder: Path,
    model_name: str,
    loaders: Sequence[Callable[[], Model]],
    watch: Watcher | None = None,
) -> Summary:
    """Each of `loaders` gives an endpoint of the model, and is called only if there is work left."""
    with claimed(folder, plan.setup(model_name)) as stored:
        watch = watch or (lambda progress: None)
        if len(stored.finished) == plan.attempts:
            watch(Progress(plan.attempts, plan.attempts))
        else:
            endpoints = [await on_calling_thread(load) for load in loaders]
            with naming_failures(folder), closing(Cache(folder / CACHE)) as cache:
                async with _workers(plan, endpoints, cache) as start:
                    await _complete(plan, stored, start, len(endpoints), watch)
        return await on_calling_thread(partial(report_on, folder))


def report_on(folder: Path, baseline: str | None = None) -> Summary:
    require_extra()
    setup, attempts = read_run(folder)
    with naming_failures(folder):
        return write_report(folder, setup, attempts.__iter__, baseline=baseline)


def _workers(plan: Plan, endpoints: Sequence[Model], cache: Cache) -> AbstractAsyncContextManager[Start]:
    if not plan.ray:
        return nullcontext(Attempter(plan, endpoints, cache).attempt)
    from hybrid_icfa.evaluation.distributed import on_ray

    return on_ray(plan, endpoints, cache)


async def _complete(plan: Plan, stored: Attempts, start: Start, endpoints: int, watch: Watcher) -> None:
    done = len(stored.finished)
    # Problem by problem, so that an unfinished run compares its strategies on the same ones.
    pending = (
        (position, entrant.name)
        for position in range(len(plan.problems))
        for entrant in plan.entrants
        if (position, entrant.name) not in stored.finished
    )

    async def work(journal: Journal, endpoint: int) -> None:
        """Each keeps to its endpoint, so a faster server is given more attempts."""
        nonlocal done
        for position, strategy in pending:
            attempt = await start(Job(position, strategy, endpoint))
            journal.append(attempt)
            done += 1
            watch(Progress(done, plan.attempts, attempt))

    watch(Progress(done, plan.attempts))
    with closing(Journal(stored)) as journal:
        lanes = range(min(plan.concurrency, plan.attempts - done))
        await together(work(journal, lane % endpoints) for lane in lanes)
