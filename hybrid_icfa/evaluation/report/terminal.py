"""The summary as a table and a few sentences, within 80 columns."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hybrid_icfa.evaluation.report import wording
from hybrid_icfa.evaluation.report.summary import StrategySummary, Summary
from hybrid_icfa.evaluation.report.wording import amount, count, percent, span
from hybrid_icfa.terminal import one_line

_HEADINGS = ("accuracy", "cost", "cost per\nsolve", "completion\n+ prompt", "seconds")
_STYLES = {True: "bold green", False: "bold red", None: "bold"}


def show(summary: Summary, console: Console) -> None:
    setup = summary.setup
    console.print(_text(f"{setup.task} · {count(setup.problems, 'problem')} · {setup.model}", "bold"))
    console.print(Padding(_table(summary), (1, 0), expand=False))
    for caution in wording.cautions(summary):
        console.print(_text(caution, "yellow"), end="\n\n")
    for name, comparison in summary.comparisons.items():
        shared = count(comparison.problems, "shared problem")
        console.print(_text(f"{name} against {summary.baseline}, on {shared}", "bold"))
        for finding in wording.findings(comparison):
            verdict = Text(f"{finding.measure} {finding.verdict}", _STYLES[finding.good])
            console.print(
                Padding(Text.assemble(verdict, f": {finding.evidence}"), (0, 0, 0, 2), expand=False)
            )
        console.print()
    console.print(Text(wording.method(summary), "dim"))


def _table(summary: Summary) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("strategy", overflow="fold")
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", overflow="fold")
    for name, figures in summary.strategies.items():
        failed = f"\n{figures.failures:,} failed" if figures.failures else ""
        solved = Text.assemble((f"{figures.solved:,} of {figures.problems:,}", "dim"), (failed, "yellow"))
        table.add_row(Text.assemble(_text(name, "bold"), "\n", solved), *_cells(figures))
    return table


def _cells(figures: StrategySummary) -> list[Text]:
    cells = [
        (percent(figures.accuracy), span(figures.accuracy_interval, percent)),
        (amount(figures.cost), span(figures.cost_interval)),
        (amount(figures.cost_per_solve), span(figures.cost_per_solve_interval)),
        (amount(figures.completion_tokens), f"+ {amount(figures.prompt_tokens)}" if figures.problems else ""),
        (amount(figures.seconds), ""),
    ]
    return [Text.assemble(value, "\n", (below.replace(" to ", "–"), "dim")) for value, below in cells]


def _text(text: str, style: str) -> Text:
    return Text(one_line(text), style)
