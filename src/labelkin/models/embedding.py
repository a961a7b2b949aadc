"""The old home of `labelkin.data.embeddings`, until its importers have moved."""

from labelkin.data.embeddings import embed, suggest

__all__ = ["embed", "suggest"]
