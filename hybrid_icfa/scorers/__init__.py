"""Ready scorers. Any callable from text to `float`, `bool`, `Score` or `None` is a scorer too."""

from hybrid_icfa.scorers.batch import batch
from hybrid_icfa.scorers.checks import keywords, max_words
from hybrid_icfa.scorers.consensus import agreement
from hybrid_icfa.scorers.judge import self_score

__all__ = ["agreement", "batch", "keywords", "max_words", "self_score"]
