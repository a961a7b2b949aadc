"""Moved."""

from labelkin.tasks.label_sets.encoding import LabelSets as LabelSets
from labelkin.tasks.label_sets.encoding import encode_sets as encode_sets
