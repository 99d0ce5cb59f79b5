"""Ready scorers. Any callable from text to `float`, `bool`, `Score` or `None` is a scorer too."""

from hybrid_icfa.scorers.batch import batch
from hybrid_icfa.scorers.checks import forbidden, keywords, max_words
from hybrid_icfa.scorers.commands import command
from hybrid_icfa.scorers.consensus import agreement
from hybrid_icfa.scorers.judge import self_score
from hybrid_icfa.scorers.lengths import length
from hybrid_icfa.scorers.patterns import regex
from hybrid_icfa.scorers.structured import json_schema
from hybrid_icfa.scorers.sums import arithmetic

__all__ = [
    "agreement",
    "arithmetic",
    "batch",
    "command",
    "forbidden",
    "json_schema",
    "keywords",
    "length",
    "max_words",
    "regex",
    "self_score",
]
