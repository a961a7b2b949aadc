"""Moved."""

from labelkin.tasks.content import fields as fields
from labelkin.tasks.content import picture as picture
from labelkin.tasks.content import whole_items as whole_items
