"""Moved."""

from labelkin.tasks.label_sets.encoding import LabelSets as LabelSets, encode_sets as encode_sets
