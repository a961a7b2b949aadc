"""Moved to tasks/label_sets/encoding.py."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name not in ("LabelSets", "encode_sets"):
        raise AttributeError(name)
    return getattr(import_module("labelkin.tasks.label_sets.encoding"), name)
