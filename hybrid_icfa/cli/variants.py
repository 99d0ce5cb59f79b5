"""Reads `--strategies` and `--variant`."""

import re
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from hybrid_icfa.cli.loading import load_object
from hybrid_icfa.errors import InputError
from hybrid_icfa.evaluation import Variant
from hybrid_icfa.search import Strategy
from hybrid_icfa.search.settings import uses
from hybrid_icfa.values import Budget

DEFAULT_STRATEGIES = "direct,best_of_n,hybrid"

_OWN_CODE = re.compile(r"([^=]*\.py(?::\w*)?)\s*(?:,(.*))?")
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_LIMITS = [field.name for field in fields(Budget)]
_SETTINGS = {field.name: str(field.type) for field in fields(Strategy) if field.name != "name"}


def read_strategies(lists: list[str], variants: list[str], shared: Strategy) -> dict[str, Any]:
    """In the order of `lists`, then the variants that it leaves out. `shared` holds the common settings."""
    named = [name.strip() for name in ",".join(lists).split(",") if name.strip()]
    if lists and not named:
        raise InputError("--strategies needs one or more names, separated by commas")
    pairs = [_variant(given, shared) for given in variants]
    for names in (named, [name for name, _ in pairs]):
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"the strategy {twice[0]} is named twice")
    own = dict(pairs)
    order = [*named, *own] or DEFAULT_STRATEGIES.split(",")
    return {name: own[name] if name in own else replace(shared, name=name) for name in order}


def _variant(given: str, shared: Strategy) -> tuple[str, Any]:
    name, _, definition = (part.strip() for part in given.partition("="))
    if not (name and definition) or "," in name:
        raise InputError(f"--variant takes NAME=STRATEGY,SETTING=VALUE or NAME=file.py:name, not {given!r}")
    own = _OWN_CODE.fullmatch(definition)
    strategy, _, assignments = (own[1], ",", own[2] or "") if own else definition.partition(",")
    try:
        settings = dict(_setting(each.strip()) for each in assignments.split(",") if each.strip())
        limits = {limit: settings.pop(limit) for limit in _LIMITS if limit in settings}
        budget = Budget(**limits) if limits else None
        if not own:
            return name, Variant(_changed(replace(shared, name=strategy.strip()), settings), budget)
        if settings:
            raise InputError(f"your own code takes only {', '.join(_LIMITS)}, not {min(settings)}")
    except InputError as error:
        raise InputError(f"--variant {name}: {error}") from None
    loaded = load_object("--variant", strategy)
    if budget is None:
        return name, loaded
    return name, replace(loaded, budget=budget) if isinstance(loaded, Variant) else Variant(loaded, budget)


def _changed(strategy: Strategy, settings: dict[str, Any]) -> Strategy:
    """A setting with no effect would pass off two runs of one strategy as a comparison."""
    if idle := [setting for setting in settings if not uses(strategy.name, setting)]:
        raise InputError(f"{strategy.name} does not use {idle[0]}")
    return replace(strategy, **settings)


def _setting(assignment: str) -> tuple[str, Any]:
    key, _, value = (part.strip() for part in assignment.partition("="))
    key = key.replace("-", "_")
    if key not in (*_SETTINGS, *_LIMITS) or not value:
        raise InputError(f"{assignment!r} must give a value to one of {', '.join([*_SETTINGS, *_LIMITS])}")
    kind = _SETTINGS.get(key, "")
    if "Sequence" in kind:
        return key, value.split("+")
    if "Path" not in kind:
        for read in (int, float):
            with suppress(ValueError):
                return key, read(value)
    return key, _WORDS.get(value.lower(), value)
