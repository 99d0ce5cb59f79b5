"""Checks for the instructions of IFEval."""
