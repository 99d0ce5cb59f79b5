"""The search: strategies composed of moves, a selection rule and stopping rules."""

from hybrid_icfa.search.api import afocus, focus
from hybrid_icfa.search.progress import Progress
from hybrid_icfa.search.reranking import rerank
from hybrid_icfa.search.settings import Strategy

__all__ = ["Progress", "Strategy", "afocus", "focus", "rerank"]
