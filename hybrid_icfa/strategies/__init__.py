"""The focusing loop, and the calls that run it."""

from hybrid_icfa.strategies.api import afocus, focus, rerank
from hybrid_icfa.strategies.search import Progress
from hybrid_icfa.strategies.settings import Strategy

__all__ = ["Progress", "Strategy", "afocus", "focus", "rerank"]
