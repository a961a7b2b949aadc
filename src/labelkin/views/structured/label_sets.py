"""Moved."""

from labelkin.tasks.label_sets.task import SetResults as SetResults
