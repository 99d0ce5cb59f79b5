"""Turns a finished search into its `Result`."""

from hybrid_icfa.errors import ModelError, ModelTimeout, describe
from hybrid_icfa.scorers.checks.json_schema import JsonCheck
from hybrid_icfa.strategies.choosing import choose
from hybrid_icfa.strategies.judging import judgments_owed
from hybrid_icfa.strategies.search import Search, with_weights
from hybrid_icfa.strategies.settings import BLIND, calibration_of, is_guarded, is_weighted
from hybrid_icfa.strategies.suspicion import review_scorers
from hybrid_icfa.values import Candidate, Result, StopReason

_MANY_COPIES = 6
_MANY_TEXTS = 8


def conclude(search: Search, stop_reason: StopReason) -> Result:
    if not search.pool:
        raise search.failure or _no_candidate(search, stop_reason)
    search.panel.require_working(finished=True)
    trusted = dict(search.pool.weights), search.strategy
    review_scorers(search, finished=True)
    if len(search.weighted) < len(search.pool) or trusted != (search.pool.weights, search.strategy):
        search.close_round()

    strategy = search.strategy
    candidates = search.weighted if is_weighted(strategy) else search.pool.scored()
    # Checks do not steer a prompted search, but they bind its result. Of a blind one they only report.
    chosen = candidates[
        choose(search.weighted if strategy.name in BLIND else candidates, strategy, search.rng).id
    ]
    if not is_weighted(strategy):
        candidates = with_weights(candidates, [float(candidate is chosen) for candidate in candidates])
    return Result(
        text=chosen.text,
        answer=chosen.answer,
        parsed=_parsed(search, chosen),
        passed=chosen.passed,
        stop_reason=stop_reason,
        usage=search.meter.usage,
        warnings=search.warnings + _closing_warnings(search, chosen, stop_reason),
        criteria=search.criteria,
        rounds=search.rounds,
        candidates=candidates,
    )


def _parsed(search: Search, chosen: Candidate) -> object:
    """By the first schema check that the text passed."""
    for name, check in search.panel.functions.items():
        verdict = chosen.verdicts.get(name)
        if isinstance(check, JsonCheck) and verdict and verdict.passed:
            try:
                return check.extract(chosen.text)
            except Exception as error:  # a user's validator may change its mind, which must not lose the text
                search.warn(f"The text passed {name}, but could not be parsed again: {describe(error)}")
    return None


def _no_candidate(search: Search, stop_reason: StopReason) -> ModelError:
    limit = getattr(search.budget, stop_reason, None)
    cause = f" within the budget ({stop_reason}: {limit:g})" if limit else ""
    kind = ModelTimeout if stop_reason == "seconds" else ModelError
    return kind(" ".join([f"the model gave no answer{cause}.", *search.warnings[:3]]))


def _closing_warnings(search: Search, chosen: Candidate, stop_reason: StopReason) -> list[str]:
    warnings = []
    for name in search.panel.names:
        verdicts = search.pool.verdicts_of(name)
        if not all(verdicts):
            scored = sum(map(bool, verdicts))
            fallback = "the unscored count as average" if scored else "it had no say in the result"
            warnings.append(f"{name} scored {scored} of {len(verdicts)} texts; {fallback}.")
    if calibration := calibration_of(search.strategy):
        unknown = [name for name in search.pool.qualities() if name not in calibration.weights]
        warnings.extend(
            f"The calibration does not cover {name}, which got a weight of 1." for name in unknown
        )
    if search.pool.being_scored:
        warnings.append(
            "Time ran out while a scorer was at work; the texts that it had yet to see do not pass."
        )
    if search.strategy.name != "prompted_single" and judgments_owed(search):
        warnings.append("The budget ran out before every candidate was judged.")
    texts = len(set(search.pool.texts))
    if len(search.pool) >= _MANY_COPIES and texts == 1 and stop_reason != "settled":
        warnings.append(
            f"All {len(search.pool)} candidates are the same text, so they are no independent evidence."
        )
    is_flat = texts >= _MANY_TEXTS and len({candidate.score for candidate in search.weighted}) == 1
    if is_flat and chosen.passed is False and is_guarded(search.strategy):
        warnings.append("The scores are flat: no text came closer than another. Partial credit would steer.")
    if chosen.cut_off:
        warnings.append("The chosen text was cut off; allow more tokens.")
    if search.is_vote and chosen.answer is None:
        cause = f" ({search.pool.answer_error})" if search.pool.answer_error else ""
        warnings.append(f"There was no answer to vote on{cause}, so the best text was chosen.")
    return warnings
