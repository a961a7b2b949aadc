"""The public audit: `run` makes one, and `result` is what the user holds."""

from labelkin.auditing.result import Audit
from labelkin.auditing.run import audit

__all__ = ["Audit", "audit"]
