"""The stopping rule for a search that gets nowhere: its pool has collapsed, or its best stays the same.

Plateaus are normal on a hard task, so one that has yet to pass goes on while new texts arrive.
"""

import numpy as np

from hybrid_icfa.scorers.ranking import Ranking
from hybrid_icfa.search.state import Snapshot
from hybrid_icfa.search.stopping import Ruling

# All of these count candidates.
_COPIES_TO_RESTART, _COPIES_TO_STOP = 8, 32
_LULL, _PLATEAU = 24, 48

_LEAST_ENTROPY = 1.0  # in bits: the weight is spread over less than two texts


class Stalled:
    """Stops a search that is stuck for good, and restarts one that may recover, if it `has_parents`."""

    def __init__(self, *, has_parents: bool) -> None:
        self._has_parents = has_parents
        self._restarted_at = 0  # the size of the pool then

    def __call__(self, state: Snapshot) -> Ruling:
        pool = state.candidates
        if state.is_spent or state.is_counting_votes:  # in a vote, a repeat is evidence
            return None
        copies = len(pool) - 1 - pool.originals.max()
        if copies >= max(_COPIES_TO_STOP, len(pool) / 2):
            state.warn(
                f"The pool collapsed: the last {copies} candidates were duplicates, so the search stopped."
            )
            return "stalled"
        if not self._has_parents or len(pool) < _COPIES_TO_RESTART:
            return None
        since_best = len(pool) - 1 - pool.best()
        if state.has_contender and since_best >= max(_PLATEAU, len(pool) / 2):
            state.warn(f"No progress in the last {since_best} candidates, so the search stopped.")
            return "stalled"

        if copies >= _COPIES_TO_RESTART:
            return self._restart(state, "The pool collapsed into duplicates")
        if state.rounds[-1].beta is not None and _entropy(pool) < _LEAST_ENTROPY:
            return self._restart(state, "The pool collapsed: the entropy of its weights fell below 1 bit")
        patience = _LULL if state.has_contender else _PLATEAU
        return (
            self._restart(state, f"No progress in {patience} candidates") if since_best >= patience else None
        )

    def _restart(self, state: Snapshot, fault: str) -> Ruling:
        """At most once each time the pool doubles: fresh samples seldom beat a good parent's children."""
        if len(state.candidates) < 2 * self._restarted_at:
            return None
        self._restarted_at = len(state.candidates)
        state.warn(f"{fault}, so the search turned to a round of fresh samples.")
        return "restart"


def _entropy(pool: Ranking) -> float:
    """Of the weights, over distinct texts. The ESS floor cannot see this: it counts each copy."""
    shares = np.bincount(pool.originals, pool.weights)
    return float(-shares[shares > 0] @ np.log2(shares[shares > 0]))
