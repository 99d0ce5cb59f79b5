"""Safeguards against a search that gets nowhere: its pool has collapsed, or its best stays the same.

Plateaus are normal on a hard task, so one that has yet to pass goes on while new texts arrive.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hybrid_icfa.strategies.choosing import best, contenders
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.settings import is_guarded, is_independent, is_weighted
from hybrid_icfa.strategies.stopping import limit_reached
from hybrid_icfa.values import Candidate, StopReason

# All of these count candidates.
_COPIES_TO_REFRESH, _COPIES_TO_STOP = 8, 32
_LULL, _PLATEAU = 24, 48

_LEAST_ENTROPY = 1.0  # in bits: the weight is spread over less than two texts


def stalled(search: Search) -> StopReason | None:
    """Stop a search that is stuck for good. For one that may recover, make the next round fresh."""
    search.needs_fresh_round = False
    pool, strategy = search.weighted, search.strategy
    if not is_guarded(strategy) or limit_reached(search):
        return None
    # In a vote or a draw by weight, a repeat is evidence.
    if strategy.output == "resample" or (search.is_vote and contenders(pool)):
        return None

    copies = _copies_in_a_row(pool)
    if copies >= max(_COPIES_TO_STOP, len(pool) / 2):
        search.warn(
            f"The pool collapsed: the last {copies} candidates were duplicates, so the search stopped."
        )
        return "stalled"
    if is_independent(strategy):
        return None

    has_passed = bool(contenders(pool if is_weighted(strategy) else search.pool.scored()))
    since_best = len(pool) - 1 - best(pool).id
    if has_passed and since_best >= max(_PLATEAU, len(pool) / 2):
        search.warn(f"No progress in the last {since_best} candidates, so the search stopped.")
        return "stalled"

    if copies >= _COPIES_TO_REFRESH:
        _refresh(search, "The pool collapsed into duplicates")
    elif is_weighted(strategy) and len(pool) >= _COPIES_TO_REFRESH and _entropy(pool) < _LEAST_ENTROPY:
        _refresh(search, "The pool collapsed: the entropy of its weights fell below 1 bit")
    elif since_best >= (patience := _LULL if has_passed else _PLATEAU):
        _refresh(search, f"No progress in {patience} candidates")
    return None


def _refresh(search: Search, fault: str) -> None:
    """At most once each time the pool doubles, since fresh samples seldom beat a good parent's children."""
    if len(search.pool) >= 2 * search.refreshed_at:
        search.needs_fresh_round, search.refreshed_at = True, len(search.pool)
        search.warn(f"{fault}, so the search turned to a round of fresh samples.")


def _copies_in_a_row(pool: Sequence[Candidate]) -> int:
    first_seen = {candidate.text: candidate.id for candidate in reversed(pool)}
    return len(pool) - 1 - max(first_seen.values())


def _entropy(pool: Sequence[Candidate]) -> float:
    """Of the weights, over distinct texts. The ESS floor cannot see this: it counts each copy."""
    by_text: defaultdict[str, float] = defaultdict(float)
    for candidate in pool:
        by_text[candidate.text] += candidate.weight
    shares = np.array([weight for weight in by_text.values() if weight > 0])
    return float(-shares @ np.log2(shares))
