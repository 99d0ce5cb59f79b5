"""Checks for the 25 kinds of instruction in IFEval (Zhou et al., 2023), written from their descriptions."""

from hybrid_icfa.scorers.ifeval.kinds import KINDS, instruction

__all__ = ["KINDS", "instruction"]
