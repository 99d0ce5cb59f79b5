"""Compares strategies on a set of problems."""
