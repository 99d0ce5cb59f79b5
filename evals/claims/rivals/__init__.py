"""The peers as own strategies, for tasks whose scorers are all checks. See `requirements.txt`.

Each talks to the run's server through a proxy that counts its tokens. It ends at its first passing answer,
or once it has cost `cost_cap`; what it has already sent by then is finished and charged.
"""

import pkgutil
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from evals.claims.rivals.trial import Trial
from evals.claims.rivals.upstream import connected
from hybrid_icfa.errors import InputError
from hybrid_icfa.evaluation.metered import MeteredModel
from hybrid_icfa.evaluation.plan import OwnStrategy
from hybrid_icfa.evaluation.problems import Question
from hybrid_icfa.values import Result

Adapter = Literal["default", "chat", "json", "plain"]


@dataclass(frozen=True)
class Sampling:
    temperature: float
    max_tokens: int


def dspy_best_of_n(
    temperature: float, max_tokens: int, cost_cap: float, *, adapter: Adapter = "default"
) -> OwnStrategy:
    """As shipped, the adapter is `default` and the temperature is fixed at 1."""
    sampling = Sampling(temperature, max_tokens)
    return partial(_rival, "with_dspy:best_of_n", sampling, cost_cap, adapter=adapter)


def dspy_refine(
    temperature: float, max_tokens: int, cost_cap: float, *, adapter: Adapter | Literal["relay"] = "default"
) -> OwnStrategy:
    """The adviser is shown the checks' feedback. With `relay`, that is the advice, and it costs nothing."""
    sampling = Sampling(temperature, max_tokens)
    return partial(_rival, "with_dspy:refine", sampling, cost_cap, adapter=adapter)


def its_hub_best_of_n(temperature: float, max_tokens: int, cost_cap: float) -> OwnStrategy:
    """It has no early stop, so it is called on small batches that grow."""
    return partial(_rival, "with_its_hub:best_of_n", Sampling(temperature, max_tokens), cost_cap)


def its_hub_particles(
    temperature: float,
    max_tokens: int,
    cost_cap: float,
    *,
    particles: int = 4,
    step_tokens: int = 16,
    sharpness: float = 1,
) -> OwnStrategy:
    """`EntropicParticleFiltering`, rerun until it ends. A prefix scores its closeness ** `sharpness`."""
    settings = {"particles": particles, "step_tokens": step_tokens, "sharpness": sharpness}
    return partial(_rival, "with_its_hub:filtering", Sampling(temperature, max_tokens), cost_cap, **settings)


async def _rival(
    name: str, sampling: Sampling, cost_cap: float, question: Question, model: MeteredModel, **settings: Any
) -> Result:
    try:
        from evals.claims.rivals.proxy import counting_proxy

        peer = pkgutil.resolve_name(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing: install evals/claims/rivals/requirements.txt") from error
    trial = Trial(question, cost_cap)
    async with connected(model) as upstream, counting_proxy(upstream, trial, model.seed) as base_url:
        await peer(trial, base_url, sampling, **settings)
    return trial.result()
