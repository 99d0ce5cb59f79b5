"""Puts the verdicts of all scorers on one scale.

With no check, a score is quality, from 0 to 1. With checks, a candidate that passes scores 1 plus its
quality, and one that fails scores below 1, by how close it came.
"""

import math
import operator
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hybrid_icfa.focusing.ess import Floats
from hybrid_icfa.values import Score

Verdicts = Mapping[str, Score | None]
_Column = Sequence[Score | None]

EXTREME = 1e200  # stands for infinity, which JSON cannot hold
_NEAREST_MISS = 0.99


class Standing(NamedTuple):
    score: float | None
    passed: bool | None


def combine(
    verdicts: Sequence[Verdicts], unfinished: Sequence[bool], weights: Mapping[str, float] | None = None
) -> list[Standing]:
    """One standing for each candidate. Being unfinished counts as failing a check.

    `weights` give each scorer its say in quality, which is otherwise 1. A check gates whatever its weight.
    """
    names = dict.fromkeys(name for row in verdicts for name in row)
    says = np.array([(weights or {}).get(name, 1.0) for name in names])
    columns = [[row.get(name) for row in verdicts] for name in names]
    values = np.array([_values(column) for column in columns]).reshape(len(columns), len(verdicts))
    checks = [_credit(column, row) for column, row in zip(columns, values, strict=True) if _is_check(column)]
    gates = [*checks, 1.0 - np.array(unfinished)] if any(unfinished) else checks
    if not gates:
        unscored = np.isnan(values).all(axis=0)
        scores = zip(_quality(values, says).tolist(), unscored, strict=True)
        return [Standing(None if unknown else score, None) for score, unknown in scores]

    closeness = np.mean(gates, axis=0).round(9)
    passing = closeness == 1
    # Among failures, quality only breaks ties: it is scaled to less than any step in closeness.
    tie_break = min([0.01, *(high - low for low, high in pairwise(sorted(set(closeness.tolist()))))]) / 2
    combined = closeness.copy()
    combined[passing] += _quality(values[:, passing], says)
    combined[~passing] -= tie_break * (1 - _quality(values[:, ~passing], says))
    return [
        Standing(score, passed if checks else None)
        for score, passed in zip(combined.tolist(), passing.tolist(), strict=True)
    ]


def as_quality(column: _Column) -> Floats:
    """One scorer's verdicts on the candidates of a problem, on the scale on which they are weighed."""
    return _quality(_values(column)[np.newaxis], np.ones(1))


def _is_check(column: _Column) -> bool:
    return any(score and score.passed is not None for score in column)


def _values(column: _Column) -> Floats:
    """NaN for the unscored. An extreme moves to just past the rest, whose differences it would swamp."""
    values = np.array([score.value if score else np.nan for score in column], dtype=np.float64)
    ordinary = values[np.abs(values) < EXTREME]
    if ordinary.size in (0, values.size):
        return values
    margin = np.ptp(ordinary) or abs(ordinary[0]) or 1
    return np.clip(values, ordinary.min() - margin, ordinary.max() + margin)


def _quality(values: Floats, says: Floats) -> Floats:
    """The weighted mean over the scorers that tell these candidates apart, each stretched from 0 to 1."""
    telling = [i for i, row in enumerate(values) if says[i] and operator.lt(*_span(row))]
    if not telling:
        return np.ones(values.shape[1])
    return np.sum([_stretched(values[i]) * says[i] for i in telling], axis=0) / says[telling].sum()  # type: ignore[no-any-return]


def _credit(check: _Column, values: Floats) -> Floats:
    """1 for a pass. A failure keeps its value if that is a share, and is stretched into one if not."""
    low, high = _span(values)
    partial = or_average(values) if low >= 0 and high <= 1 else _stretched(values)
    # A check that could not be run has not been passed.
    passed = [score is not None and score.passed is not False for score in check]
    return np.where(passed, 1.0, np.minimum(partial, _NEAREST_MISS))


def _span(values: Floats) -> tuple[float, float]:
    """The least and greatest of the scored. On so few values, Python is far quicker than `np.nanmin`."""
    scored = [value for value in values.tolist() if not math.isnan(value)]
    return min(scored, default=0), max(scored, default=0)


def _stretched(values: Floats) -> Floats:
    low, high = _span(values)
    return or_average((values - low) / ((high - low) or 1))


def or_average(values: Floats) -> Floats:
    """Unscored is not 0: with nothing known, the best guess is the average of the rest."""
    unscored = np.isnan(values)
    if np.count_nonzero(unscored) in (0, values.size):
        return values
    return np.where(unscored, np.nanmean(values), values)
