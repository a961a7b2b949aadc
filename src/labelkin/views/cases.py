"""Moved."""

from typing import Any


def cases(results: Any, _: Any, items: Any) -> Any:
    return results.cases.of(items)
