"""Turns flags into a model and into the user's own scorers."""

import importlib.util
import os
import sys
from pathlib import Path

from hybrid_icfa.errors import InputError, ModelError, describe
from hybrid_icfa.models import LocalModel, Model, OpenAIModel
from hybrid_icfa.models.local import DEFAULT, is_local
from hybrid_icfa.models.remote import served_names
from hybrid_icfa.scorers.panel import Scorer


def load_model(name: str | None, base_url: str | None) -> Model:
    base_url = base_url or os.environ.get("OPENAI_BASE_URL")
    if base_url:
        return OpenAIModel(name or _only_model(base_url), base_url=base_url)
    return LocalModel(name or DEFAULT) if not name or is_local(name) else OpenAIModel(name)


def _only_model(base_url: str) -> str:
    names = served_names(base_url)
    if not names:
        raise ModelError("the server lists no model; load one, or name it with --model")
    if len(names) > 1:
        raise InputError(f"the server has {len(names)} models; name one with --model: {', '.join(names[:8])}")
    return names[0]


def load_scorer(reference: str) -> Scorer:
    """Import `name` from `file.py:name`, which runs that file."""
    file, _, name = reference.rpartition(":")
    path = Path(file).expanduser()
    spec = importlib.util.spec_from_file_location(f"_scorers_in_{path.stem}", path)
    if not (spec and spec.loader and name):
        raise InputError(f"--scorer takes file.py:name, not {reference!r}")
    if not path.is_file():
        raise InputError(f"--scorer: there is no file {path}")

    sys.path.append(str(path.resolve().parent))  # so that it can import its neighbours, as a script can
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"--scorer: {path} failed to load: {describe(error)}") from error
    if not hasattr(module, name):
        raise InputError(f"--scorer: {path} defines no {name!r}")
    scorer: Scorer = getattr(module, name)
    return scorer
