"""Moved."""

from labelkin.tasks.single_label import LabelResults

Results = LabelResults
