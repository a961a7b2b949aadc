"""The public audit: `run` makes one by a `plan`, and `result` is what the user holds."""

from labelkin.auditing.result import Audit
from labelkin.auditing.run import audit

__all__ = ["Audit", "audit"]
