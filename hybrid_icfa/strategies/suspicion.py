"""Safeguards against a scorer that misleads: one that is flat, contradicts the checks, or follows length."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hybrid_icfa.scorers.ranks import auroc, rank_correlation
from hybrid_icfa.strategies.choosing import contenders
from hybrid_icfa.strategies.search import Search
from hybrid_icfa.strategies.settings import calibration_of, is_guarded, is_weighted
from hybrid_icfa.values import Candidate

Column = Mapping[str, float]  # one scorer's value for each distinct text

_ENOUGH_TEXTS = 8
_ENOUGH_AT_THE_END = 4
_CONTRARY_AUROC = 0.25
_CONTRARY_SIGMAS = 2.3  # about one chance in a hundred; four failures above four passes just reach it
_FEWEST_PASSES, _MOST_AUDITS = 3, 6
_LENGTH_CORRELATION = 0.9
_CAUTIOUS_BETA = 1.0
_NO_JUDGE = re.compile(r"smollm2-(?:135m|360m|1\.7b)", re.IGNORECASE)


def review_scorers(search: Search, *, finished: bool = False) -> None:
    """Warn of each scorer of quality that looks misleading, and give it less say."""
    columns = {name: column for name, column in search.pool.qualities().items() if search.pool.has_say(name)}
    if not (columns and is_guarded(search.strategy)):
        return
    candidates = search.pool.scored()
    if not contenders(candidates):  # until one passes, quality only breaks ties
        return
    for name, column in columns.items():
        if len(set(column.values())) == 1:
            _on_flat(search, name, len(column), finished=finished)
        elif _is_above_suspicion(search, name, column):
            continue
        elif _contradicts(*_by_outcome(column, candidates)):
            fault = f"{name} prefers texts that fail the checks to those that pass"
            _distrust(search, name, fault, wholly=name in search.panel.judges)
        elif _follows_length(column):
            _distrust(search, name, f"The scores of {name} only follow length", wholly=False)


def next_audit(search: Search, judge: str) -> str | None:
    """A failed text to show this judge, who else sees only passes. It gets more while it prefers them."""
    column = search.pool.qualities().get(judge, {})
    if not is_guarded(search.strategy) or judge in search.pool.weights or len(column) < _FEWEST_PASSES:
        return None
    candidates = search.steering()
    failed = dict.fromkeys(c.text for c in candidates if c.passed is False and not c.cut_off)
    unseen = [text for text in failed if judge not in search.pool.verdicts[text]]
    passes, failures = _by_outcome(column, candidates)
    if not unseen or len(passes) < _FEWEST_PASSES or len(failed) - len(unseen) >= _MOST_AUDITS:
        return None
    is_open = not failures or (
        auroc(passes, failures) <= _CONTRARY_AUROC and not _contradicts(passes, failures)
    )
    return unseen[0] if is_open else None


def warn_of_small_judges(search: Search) -> None:
    if search.panel.programmatic or search.pool.qualities() or search.judge_breaks_ties:
        return
    models = [judge.model or search.model for judge in search.panel.judges.values()]
    names = [model.name for model in models if model]
    if names and all(map(_NO_JUDGE.search, names)):
        search.warn(
            f"{names[0]} is the only scorer, and a model this small judges no better than chance. "
            "Add a check, or use a stronger judge."
        )


def _on_flat(search: Search, name: str, texts: int, *, finished: bool) -> None:
    """A function costs no tokens and may yet tell texts apart, so only a judge is given up on."""
    fault = f"The scores of {name} are flat: it gave {texts} different texts the same"
    if finished and texts >= _ENOUGH_AT_THE_END:
        search.warn(f"{fault}, so it had no say in the {'vote' if search.is_vote else 'choice'}.")
    elif name in search.panel.judges and texts >= _ENOUGH_TEXTS:
        search.pool.weights[name] = 0
        search.warn(f"{fault}, so it was asked no more.")


def _distrust(search: Search, name: str, fault: str, *, wholly: bool) -> None:
    if wholly or search.is_vote:
        search.pool.weights[name] = 0
        search.warn(f"{fault}, so it lost its say{' in the vote' if search.is_vote else ''}.")
        return
    if not is_weighted(search.strategy):
        search.warn(f"{fault}. {search.strategy.name} has no β to lower, so the search went on as it was.")
        return
    cap, calibration = search.strategy.beta_max, calibration_of(search.strategy)
    if cap is None and calibration:
        cap = calibration.beta_max
    cap = _CAUTIOUS_BETA if cap is None else min(cap, _CAUTIOUS_BETA)
    search.strategy = replace(search.strategy, beta_max=cap)
    search.warn(f"{fault}, so β was capped at {cap:g}.")


def _by_outcome(column: Column, candidates: Sequence[Candidate]) -> tuple[list[float], list[float]]:
    outcomes = {c.text: c.passed for c in candidates if c.text in column and not c.cut_off}
    passes = [column[text] for text, passed in outcomes.items() if passed]
    return passes, [column[text] for text, passed in outcomes.items() if passed is False]


def _contradicts(passes: Sequence[float], failures: Sequence[float]) -> bool:
    """Strongly, and by more than chance: the Mann-Whitney test."""
    if not (passes and failures):
        return False
    sigma = math.sqrt((len(passes) + len(failures) + 1) / (12 * len(passes) * len(failures)))
    return auroc(passes, failures) <= min(_CONTRARY_AUROC, 0.5 - _CONTRARY_SIGMAS * sigma)


def _is_above_suspicion(search: Search, name: str, column: Column) -> bool:
    """Labels are better evidence than these signs, and whoever counts characters or words means it."""
    counts = all(abs(value) in (len(text), len(text.split())) for text, value in column.items())
    return name in search.pool.weights or (counts and name in search.panel.functions)


def _follows_length(column: Column) -> bool:
    if len(column) < _ENOUGH_TEXTS or len(set(map(len, column))) < _ENOUGH_TEXTS / 2:
        return False
    return abs(rank_correlation(list(map(len, column)), list(column.values()))) >= _LENGTH_CORRELATION
