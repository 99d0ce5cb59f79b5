"""Gives each request to the move that has gained most for its cost, by Thompson sampling."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hybrid_icfa.values import Candidate, Move, Round

# The gains per request that each move is expected to make, until it shows otherwise.
_PRIOR: dict[Move, float] = {"regrow": 1.5, "hint": 0.2, "refine": 0.1, "fresh": 0.05}
_PRIOR_REQUESTS = 4
# A small model that hands a parent back unchanged will go on doing so.
_COPY_PENALTY = 4


class Record(NamedTuple):
    """A move's gains so far, and their cost in average requests."""

    gains: int = 0
    cost: float = 0


def track_records(
    pool: Sequence[Candidate], rounds: Sequence[Round], advances: Container[int]
) -> dict[Move, Record]:
    """A gain is a new text that beats the average parent of its round, or one of the `advances`."""
    scores = np.array([candidate.score or 0 for candidate in pool])
    bars = [scores[: len(round.weights)] @ round.weights for round in rounds]
    request = fmean(candidate.cost for candidate in pool) or 1
    copies: Counter[str] = Counter()
    records: dict[Move, Record] = {}
    for candidate, score in zip(pool, scores, strict=True):
        copies[candidate.text] += 1
        if candidate.round:
            gained = copies[candidate.text] == 1 and score > bars[candidate.round - 1] + 1e-6
            gained = gained or candidate.id in advances
            gains, cost = records.get(candidate.move, Record())
            is_copy = candidate.parent is not None and candidate.text == pool[candidate.parent].text
            cost += candidate.cost / request * (_COPY_PENALTY if is_copy else 1)
            records[candidate.move] = Record(gains + int(gained), cost)
    return records


def ranked(moves: Sequence[Move], records: Mapping[Move, Record], rng: np.random.Generator) -> list[Move]:
    """The moves, best first, by one plausible draw of each one's gains per cost."""

    def drawn_rate(move: Move) -> float:
        gains, cost = records.get(move, Record())
        return rng.gamma(_PRIOR[move] * _PRIOR_REQUESTS + gains) / (_PRIOR_REQUESTS + cost)

    return sorted(moves, key=drawn_rate, reverse=True)
