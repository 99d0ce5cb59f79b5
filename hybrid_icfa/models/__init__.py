"""Models behind one small protocol, and the meter through which a search calls them."""

from hybrid_icfa.models.local import LocalModel
from hybrid_icfa.models.meter import BudgetSpent, Meter
from hybrid_icfa.models.mock import MockModel
from hybrid_icfa.models.protocol import Model, Reply, Request, Token
from hybrid_icfa.models.remote import OpenAIModel

__all__ = [
    "BudgetSpent",
    "LocalModel",
    "Meter",
    "MockModel",
    "Model",
    "OpenAIModel",
    "Reply",
    "Request",
    "Token",
]
