"""What a run is to do, checked before a model is loaded or a token is spent."""

import hashlib
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from hybrid_icfa.errors import InputError, is_listing, missing_extra, require_count
from hybrid_icfa.evaluation.fingerprints import built_in_templates, outline, problems_hash, settings_of
from hybrid_icfa.evaluation.metered import MeteredModel
from hybrid_icfa.evaluation.problems import Problem, Question
from hybrid_icfa.evaluation.records import Setup
from hybrid_icfa.prompting.task import read_task
from hybrid_icfa.search import Strategy, api
from hybrid_icfa.values import Budget, Result

OwnStrategy = Callable[[Question, MeteredModel], str | Result | Awaitable[str | Result]]


@dataclass(frozen=True)
class Variant:
    """A strategy's name, a `Strategy` or your own function, under a budget other than the run's."""

    strategy: str | Strategy | OwnStrategy
    budget: Budget | None = None


Strategies = Mapping[str, str | Strategy | OwnStrategy | Variant] | Sequence[str]


@dataclass(frozen=True)
class Entrant:
    name: str
    strategy: Strategy | OwnStrategy
    budget: Budget


@dataclass(frozen=True)
class Plan:
    task: str
    problems: Sequence[Problem]
    entrants: Sequence[Entrant]
    budget: Budget
    seed: int
    baseline: str | None
    concurrency: int
    ray: bool

    @property
    def attempts(self) -> int:
        return len(self.problems) * len(self.entrants)

    def entrant(self, name: str) -> Entrant:
        return next(entrant for entrant in self.entrants if entrant.name == name)

    def seed_for(self, problem: Problem) -> int:
        """The same for every strategy, in any order and at any concurrency."""
        return int.from_bytes(hashlib.sha256(f"{self.seed}:{problem.id}".encode()).digest()[:4]) >> 1

    def setup(self, model: str) -> Setup:
        return Setup(
            task=self.task,
            problems=len(self.problems),
            model=model,
            seed=self.seed,
            budget=outline(self.budget),
            strategies={entrant.name: self._settings(entrant) for entrant in self.entrants},
            templates=built_in_templates(),
            problems_hash=problems_hash(self.problems),
            baseline=self.baseline,
        )

    def _settings(self, entrant: Entrant) -> dict[str, Any]:
        own_budget = {} if entrant.budget == self.budget else {"budget": outline(entrant.budget)}
        return settings_of(entrant.strategy) | own_budget


def make_plan(
    problems: Iterable[Problem],
    strategies: Strategies,
    *,
    task: str,
    budget: Budget,
    seed: int,
    baseline: str | None,
    concurrency: int,
    ray: bool = False,
) -> Plan:
    if not isinstance(ray, bool):
        raise InputError(f"ray must be True or False, not {ray!r}; a cluster's address goes in RAY_ADDRESS")
    if ray:
        _require_modules("ray", "An eval on Ray", "ray")
    require_extra()
    require_count("seed", seed, at_least=0)
    require_count("concurrency", concurrency)
    if not is_listing(strategies) or not strategies:
        raise InputError('strategies must name one or more, as in {"plain": "direct", "ours": "hybrid"}')
    pairs = strategies.items() if isinstance(strategies, Mapping) else ((name, name) for name in strategies)
    entrants = {name: _entrant(name, given, budget) for name, given in pairs}
    if baseline is not None and baseline not in entrants:
        raise InputError(f"the baseline {baseline!r} is not among the strategies: {', '.join(entrants)}")
    listed = _checked(problems)
    # Whether a strategy can run depends on the kinds of scorer and on the vote, not on the wording.
    kinds = {(*map(type, p.question.scorers), p.question.answer is None): p for p in reversed(listed)}
    for problem in kinds.values():
        for scorer in filter(callable, problem.question.scorers):
            require_function("a scorer", scorer, "the text alone")
        for entrant in entrants.values():
            _require_able(entrant, problem)
    return Plan(task, listed, list(entrants.values()), budget, int(seed), baseline, concurrency, ray)


def require_extra() -> None:
    _require_modules("eval", "An eval", "scipy", "filelock", "pocketsphinx")


def shared_name(names: Sequence[str], concurrency: int) -> str:
    """The model's, given each endpoint's name for it."""
    if len(distinct := list(dict.fromkeys(names))) > 1:
        raise InputError(f"the endpoints must serve one model, not {distinct[0]} and {distinct[1]}")
    if concurrency < len(names):
        raise InputError(f"a concurrency of {concurrency} would leave some of {len(names)} endpoints idle")
    return names[0]


def require_function(what: str, function: Any, *arguments: str) -> None:
    try:
        with suppress(ValueError):  # some built-in functions have no signature to read
            inspect.signature(function).bind(*arguments)
    except TypeError as error:
        raise InputError(f"{what} must be a function of {' and '.join(arguments)} ({error})") from None


def _require_modules(extra: str, purpose: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise missing_extra(extra, purpose, ImportError(f"No module named {missing[0]!r}"))


def _entrant(name: object, given: object, budget: Budget) -> Entrant:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise InputError(f"a strategy's name must be one line of text, not {name!r}")
    strategy: Any = given.strategy if isinstance(given, Variant) else given
    if isinstance(given, Variant) and given.budget is not None:
        budget = given.budget
    if not isinstance(budget, Budget):
        raise InputError(f"budget must be a Budget, such as Budget(tokens=2000), not {budget!r}")
    if not isinstance(strategy, str | Strategy):
        require_function(f"the strategy {name}", strategy, "the question", "the model")
    return Entrant(name, Strategy(strategy) if isinstance(strategy, str) else strategy, budget)


def _checked(problems: Iterable[Problem]) -> list[Problem]:
    listed = list(problems) if is_listing(problems) else []
    if not listed or not all(isinstance(p, Problem) and isinstance(p.question, Question) for p in listed):
        raise InputError("problems must be a list of one or more Problem(id, Question(prompt), grade)")
    for problem in listed:
        try:
            if not all(isinstance(text, str) for text in (problem.id, problem.question.prompt)):
                raise InputError("its id and its prompt must be text")
            if not (isinstance(problem.reference, str | None) and callable(problem.grade)):
                raise InputError("its grade must be a function, and its reference text or None")
            read_task(problem.question.prompt)
        except InputError as error:
            raise InputError(f"problem {problem.id}: {error}") from None
    [(commonest, count)] = Counter(problem.id for problem in listed).most_common(1)
    if count > 1:
        raise InputError(f"{count} problems have the id {commonest!r}")
    return listed


def _require_able(entrant: Entrant, problem: Problem) -> None:
    question = problem.question
    try:
        if isinstance(entrant.strategy, Strategy):
            api.prepare(
                question.prompt, question.scorers, entrant.strategy, entrant.budget, question.answer, seed=0
            )
    except InputError as error:
        raise InputError(f"{entrant.name} cannot run on problem {problem.id}: {error}") from error
