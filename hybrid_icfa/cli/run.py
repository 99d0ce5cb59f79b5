"""`hybrid-icfa run`: one search."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hybrid_icfa import scorers
from hybrid_icfa.cli.loading import load_model, load_scorer
from hybrid_icfa.cli.terminal import inert
from hybrid_icfa.cli.view import live_view
from hybrid_icfa.concurrency import run_sync
from hybrid_icfa.errors import InputError
from hybrid_icfa.scorers.panel import Scorer
from hybrid_icfa.strategies import Strategy, api
from hybrid_icfa.strategies.settings import NAMES
from hybrid_icfa.values import DEFAULT_CANDIDATES, Budget

NONE_PASSED = 1
_SCORERS, _MODEL, _SEARCH = "Scorers", "Model", "Search"
_BUDGET = f"Budget ({DEFAULT_CANDIDATES} candidates if none is given)"


def _option(panel: str, metavar: str, description: str, envvar: str | None = None) -> object:
    return Option(help=description, metavar=metavar, rich_help_panel=panel, envvar=envvar)


def _split_keywords(lists: list[str]) -> list[str]:
    words = [word for word in ",".join(lists).split(",") if word.strip()]
    if not words:
        raise InputError("--keywords needs one or more words, separated by commas")
    return words


def _read_stdin() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeDecodeError as error:
        raise InputError(f"standard input is not UTF-8: {error}") from error


def run(
    prompt: Annotated[str, Argument(metavar="PROMPT", help="The task, or - to read it from standard input.")],
    keywords: Annotated[list[str] | None, _option(_SCORERS, "A,B", "Words that the answer must use.")] = None,
    max_words: Annotated[int | None, _option(_SCORERS, "N", "The most words it may have.")] = None,
    scorer: Annotated[list[str] | None, _option(_SCORERS, "FILE.py:NAME", "Your own; repeatable.")] = None,
    criteria: Annotated[
        list[str] | None, _option(_SCORERS, "TEXT", "What the model should judge by.")
    ] = None,
    self_score: Annotated[
        bool, Option("--self-score", help="The model judges by its own criteria.", rich_help_panel=_SCORERS)
    ] = False,
    model: Annotated[
        str | None, _option(_MODEL, "NAME", "A served model, or a GGUF file.", envvar="HYBRID_ICFA_MODEL")
    ] = None,
    base_url: Annotated[
        str | None,
        _option(_MODEL, "URL", "The server (or OPENAI_BASE_URL). Without one, the embedded model."),
    ] = None,
    tokens: Annotated[int | None, _option(_BUDGET, "N", "Completion tokens, over all steps.")] = None,
    candidates: Annotated[int | None, _option(_BUDGET, "N", "Candidates.")] = None,
    seconds: Annotated[float | None, _option(_BUDGET, "S", "Seconds of searching.")] = None,
    strategy: Annotated[str, _option(_SEARCH, "NAME", f"One of {', '.join(NAMES)}.")] = "hybrid",
    templates: Annotated[
        Path | None, _option(_SEARCH, "DIR", "Templates that replace built-in ones.")
    ] = None,
    max_tokens: Annotated[int | None, _option(_SEARCH, "N", "The limit on one reply.")] = None,
    seed: Annotated[int | None, _option(_SEARCH, "N", "Seeds the search and the model.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the whole result as JSON.")] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show warnings, but no progress.")] = False,
) -> None:
    """Search for the best answer to PROMPT. The answer goes to stdout, and progress to stderr.

    Exit codes: 0 done, 1 no candidate passed, 2 bad input, 3 the model failed.
    """
    with redirect_stdout(sys.stderr):  # a scorer's own prints must not end up in the answer
        chosen: list[Scorer] = []
        if keywords is not None:
            chosen.append(scorers.keywords(_split_keywords(keywords)))
        if max_words is not None:
            chosen.append(scorers.max_words(max_words))
        chosen.extend(map(load_scorer, scorer or ()))
        if criteria or self_score:
            chosen.append(scorers.self_score(criteria))
        search = api.prepare(
            _read_stdin() if prompt == "-" else prompt,
            chosen,
            Strategy(strategy, templates=templates, max_tokens=max_tokens),
            Budget(tokens=tokens, candidates=candidates, seconds=seconds),
            answer=None,
            seed=seed,
        )
        loaded = load_model(model, base_url)
        with live_view(quiet=quiet) as view:
            result = run_sync(api.run(search, loaded, view.update))
        view.finish(result)

    output = result.model_dump_json(indent=2) if as_json else result.text
    typer.echo((inert(output) if sys.stdout.isatty() else output).encode())  # UTF-8 in any locale
    raise typer.Exit(NONE_PASSED if result.passed is False else 0)
