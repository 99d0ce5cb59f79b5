"""Runs an eval's attempts as Ray tasks. Importing it imports Ray."""

from hybrid_icfa.evaluation.distributed.tasks import on_ray

__all__ = ["on_ray"]
