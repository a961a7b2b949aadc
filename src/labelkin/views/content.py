"""Moved."""

from labelkin.tasks.content import fields as fields, picture as picture, whole_items as whole_items
