"""Puts the verdicts of all scorers on one scale.

With no check, a score is quality, from 0 to 1. With checks, a candidate that passes scores 1 plus its
quality, and one that fails scores below 1, by how close it came.
"""

from collections.abc import Mapping, Sequence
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
    checks = [column for column in columns if any(score and score.passed is not None for score in column)]
    whole: _Column = [Score(float(not lacking), passed=not lacking) for lacking in unfinished]
    gates = [*checks, whole] if any(unfinished) else checks
    if not gates:
        unscored = np.isnan(values).all(axis=0)
        scores = zip(_quality(values, says), unscored, strict=True)
        return [Standing(None if unknown else float(score), None) for score, unknown in scores]

    closeness = np.mean([_credit(gate) for gate in gates], axis=0).round(9)
    passing = closeness == 1
    # Among failures, quality only breaks ties: it is scaled to less than any step in closeness.
    tie_break = np.diff(np.unique(closeness)).min(initial=0.01) / 2
    combined = closeness.copy()
    combined[passing] += _quality(values[:, passing], says)
    combined[~passing] -= tie_break * (1 - _quality(values[:, ~passing], says))
    return [
        Standing(float(score), bool(passed) if checks else None)
        for score, passed in zip(combined, passing, strict=True)
    ]


def as_quality(column: _Column) -> Floats:
    """One scorer's verdicts on the candidates of a problem, on the scale on which they are weighed."""
    return _quality(_values(column)[np.newaxis], np.ones(1))


def _values(column: _Column) -> Floats:
    """NaN for the unscored. An extreme moves to just past the rest, whose differences it would swamp."""
    values = np.array([score.value if score else np.nan for score in column])
    ordinary = values[np.abs(values) < EXTREME]
    if not ordinary.size:
        return values
    margin = np.ptp(ordinary) or abs(ordinary[0]) or 1
    return np.clip(values, ordinary.min() - margin, ordinary.max() + margin)  # type: ignore[no-any-return]


def _quality(values: Floats, says: Floats) -> Floats:
    """The weighted mean over the scorers that tell these candidates apart, each stretched from 0 to 1."""
    telling = [i for i, row in enumerate(values) if says[i] and np.unique(row[~np.isnan(row)]).size > 1]
    if not telling:
        return np.ones(values.shape[1])
    return np.average([_stretched(values[i]) for i in telling], axis=0, weights=says[telling])


def _credit(check: _Column) -> Floats:
    """1 for a pass. A failure keeps its value if that is a share, and is stretched into one if not."""
    values = _values(check)
    is_share = np.nanmin(values) >= 0 and np.nanmax(values) <= 1
    partial = or_average(values) if is_share else _stretched(values)
    # A check that could not be run has not been passed.
    passed = [score is not None and score.passed is not False for score in check]
    return np.where(passed, 1.0, np.minimum(partial, _NEAREST_MISS))


def _stretched(values: Floats) -> Floats:
    low, high = np.nanmin(values), np.nanmax(values)
    return or_average((values - low) / ((high - low) or 1))


def or_average(values: Floats) -> Floats:
    """Unscored is not 0: with nothing known, the best guess is the average of the rest."""
    unscored = np.isnan(values)
    return values if unscored.all() else np.where(unscored, np.nanmean(values), values)
