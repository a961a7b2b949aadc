"""Audit or check a set that is too large for the memory, a piece at a time.

`joins` finds each item's kin across the pieces, `scoring` holds the jobs that draw a sample and
score a piece, and `run` puts the steps in order. The same jobs run here or on Dask.
"""

from labelkin.auditing.parts.run import OPTIONS, Request, run

__all__ = ["OPTIONS", "Request", "run"]
