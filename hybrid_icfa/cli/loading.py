"""Turns flags into a model and into the user's own code."""

import importlib.util
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hybrid_icfa.errors import InputError, ModelError, describe
from hybrid_icfa.models import LocalModel, Model, OpenAIModel
from hybrid_icfa.models.local import DEFAULT, is_local
from hybrid_icfa.models.remote import served_names
from hybrid_icfa.scorers.panel import Scorer


def load_model(name: str | None, base_url: str | None) -> Model:
    _, load = deferred_model(name, base_url)
    return load()


def deferred_model(name: str | None, base_url: str | None) -> tuple[str, Callable[[], Model]]:
    """The model's name, and a way to load it once it is needed."""
    base_url = base_url or os.environ.get("OPENAI_BASE_URL")
    if base_url:
        name = name or _only_model(base_url)
        return name, partial(OpenAIModel, name, base_url=base_url)
    name = name or DEFAULT
    return (
        (Path(name).name, partial(LocalModel, name)) if is_local(name) else (name, partial(OpenAIModel, name))
    )


def _only_model(base_url: str) -> str:
    names = served_names(base_url)
    if not names:
        raise ModelError("the server lists no model; load one, or name it with --model")
    if len(names) > 1:
        raise InputError(f"the server has {len(names)} models; name one with --model: {', '.join(names[:8])}")
    return names[0]


def load_scorer(reference: str) -> Scorer:
    scorer: Scorer = load_object("--scorer", reference)
    return scorer


def load_object(flag: str, reference: str) -> Any:
    """Import `name` from `file.py:name`, which runs that file."""
    file, _, name = reference.rpartition(":")
    path = Path(file).expanduser()
    spec = importlib.util.spec_from_file_location(f"_user_code_in_{path.stem}", path)
    if not (spec and spec.loader and name):
        raise InputError(f"{flag} takes file.py:name, not {reference!r}")
    if not path.is_file():
        raise InputError(f"{flag}: there is no file {path}")

    sys.path.append(str(path.resolve().parent))  # so that it can import its neighbours, as a script can
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{flag}: {path} failed to load: {describe(error)}") from error
    if not hasattr(module, name):
        raise InputError(f"{flag}: {path} defines no {name!r}")
    return getattr(module, name)
