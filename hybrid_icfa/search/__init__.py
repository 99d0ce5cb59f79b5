"""The search: strategies composed of moves, a selection rule and stopping rules."""

from hybrid_icfa.search.api import afocus, focus
from hybrid_icfa.search.moves.base import Proposal
from hybrid_icfa.search.moves.own import Move
from hybrid_icfa.search.progress import Progress
from hybrid_icfa.search.reranking import rerank
from hybrid_icfa.search.settings import Strategy
from hybrid_icfa.search.state import State

__all__ = ["Move", "Progress", "Proposal", "State", "Strategy", "afocus", "focus", "rerank"]
