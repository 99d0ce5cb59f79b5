"""From scored candidates to weights, the next parents, and the answer."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hybrid_icfa import focusing
from hybrid_icfa.focusing.ess import Floats
from hybrid_icfa.scorers.ensemble import or_average
from hybrid_icfa.strategies.settings import Strategy, focused, is_voting, is_weighted
from hybrid_icfa.values import Candidate, Round, Usage


def weigh(candidates: Sequence[Candidate], strategy: Strategy, usage: Usage) -> Round:
    if not is_weighted(strategy):
        leader = _favourite(candidates, strategy)
        return Round(beta=None, ess=None, weights=[float(c is leader) for c in candidates], usage=usage)
    running = contenders(candidates)
    voting = any(candidate.answer is not None for candidate in running)
    focus = focused(_scores(candidates), strategy, has_passed=bool(running), voting=voting)
    return Round(beta=focus.beta, ess=focus.ess, weights=focus.weights.tolist(), usage=usage)


def contenders(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that nothing rules out: not cut off, and failing no check."""
    return [candidate for candidate in candidates if candidate.passed is not False and not candidate.cut_off]


def best(candidates: Sequence[Candidate]) -> Candidate:
    """The top score. A tie goes to the candidate that more scorers saw, and then to the earliest."""
    by_evidence = sorted(candidates, key=lambda candidate: -sum(map(bool, candidate.verdicts.values())))
    return by_evidence[focusing.select(np.nan_to_num(_scores(by_evidence)).round(15))]


def leading_answers(candidates: Sequence[Candidate]) -> list[tuple[object, int]]:
    """The two commonest answers of the contenders, with their counts."""
    votes = Counter(c.answer for c in contenders(candidates) if c.answer is not None)
    return [*votes.most_common(2), (None, 0), (None, 0)][:2]


def draw_parents(candidates: Sequence[Candidate], count: int, rng: np.random.Generator) -> list[Candidate]:
    return [candidates[index] for index in focusing.refine(_weights(candidates), count, rng)]


def choose(candidates: Sequence[Candidate], strategy: Strategy, rng: np.random.Generator) -> Candidate:
    running = contenders(candidates)
    if not running:
        return best(candidates)
    weights = _weights(running) if is_weighted(strategy) else np.ones(len(running))
    winner = focusing.vote([c.answer for c in running], weights) if is_voting(strategy) else None
    if winner is not None:
        return best([candidate for candidate in running if candidate.answer == winner])
    if strategy.output == "resample":
        return running[focusing.resample(weights, 1, rng)[0]]
    return _favourite(running, strategy)


def _favourite(candidates: Sequence[Candidate], strategy: Strategy) -> Candidate:
    last = candidates[-1]
    # These never score their last revision, but it is the model's last word.
    is_final = (
        strategy.name in ("prompted_single", "self_refine") and last.move == "refine" and not last.cut_off
    )
    return last if is_final else best(candidates)


def _scores(candidates: Sequence[Candidate]) -> Floats:
    return or_average(np.array([candidate.score for candidate in candidates], dtype=np.float64))


def _weights(candidates: Sequence[Candidate]) -> Floats:
    return np.array([candidate.weight for candidate in candidates])
