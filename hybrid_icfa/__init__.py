"""Scorer-guided search for better answers from any OpenAI-compatible model."""

from hybrid_icfa import answers, scorers
from hybrid_icfa.errors import IcfaError, InputError, ModelError
from hybrid_icfa.focusing import focus_weights
from hybrid_icfa.models import LocalModel, MockModel, OpenAIModel
from hybrid_icfa.prompting.scores import parse_score
from hybrid_icfa.search import Progress, Strategy, afocus, focus, rerank
from hybrid_icfa.values import Budget, Fault, Result, Score

__all__ = [
    "Budget",
    "Fault",
    "IcfaError",
    "InputError",
    "LocalModel",
    "MockModel",
    "ModelError",
    "OpenAIModel",
    "Progress",
    "Result",
    "Score",
    "Strategy",
    "afocus",
    "answers",
    "focus",
    "focus_weights",
    "parse_score",
    "rerank",
    "scorers",
]
