"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hybrid_icfa.values import DEFAULT_CANDIDATES

SCORERS, MODEL, SEARCH = "Scorers", "Model", "Search"
BUDGET = f"Budget ({DEFAULT_CANDIDATES} candidates if none is given)"


def option(panel: str, metavar: str, description: str, envvar: str | None = None) -> object:
    return Option(help=description, metavar=metavar, rich_help_panel=panel, envvar=envvar)


OwnScorers = Annotated[list[str] | None, option(SCORERS, "FILE.py:NAME", "Your own; repeatable.")]
Criteria = Annotated[list[str] | None, option(SCORERS, "TEXT", "What the model should judge by.")]
SelfScore = Annotated[
    bool, Option("--self-score", help="The model judges by its own criteria.", rich_help_panel=SCORERS)
]
CalibrationFile = Annotated[Path | None, option(SCORERS, "FILE", "How far to trust each, from calibrate.")]
ModelName = Annotated[
    str | None, option(MODEL, "NAME", "A served model, or a GGUF file.", envvar="HYBRID_ICFA_MODEL")
]
BaseUrl = Annotated[
    str | None, option(MODEL, "URL", "The server (or OPENAI_BASE_URL). Without one, the embedded model.")
]
Tokens = Annotated[int | None, option(BUDGET, "N", "Completion tokens, over all steps.")]
Candidates = Annotated[int | None, option(BUDGET, "N", "Candidates.")]
Seconds = Annotated[float | None, option(BUDGET, "S", "Seconds of searching.")]
TemplateFolder = Annotated[Path | None, option(SEARCH, "DIR", "Templates that replace built-in ones.")]
MaxTokens = Annotated[int | None, option(SEARCH, "N", "The limit on one reply.")]
Baseline = Annotated[
    str | None, Option(metavar="NAME", help="The strategy that the others are compared with.")
]
AsJson = Annotated[bool, Option("--json", help="Print the whole result as JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show warnings, but no progress.")]
