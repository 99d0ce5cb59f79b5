"""What a run shows: its summary, table, spreadsheet and page."""

from hybrid_icfa.evaluation.report.files import write_report
from hybrid_icfa.evaluation.report.summary import Summary
from hybrid_icfa.evaluation.report.terminal import show

__all__ = ["Summary", "show", "write_report"]
