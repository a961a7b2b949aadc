"""Moved."""

from labelkin.io.formats.corpus import TAG as TAG, can_follow as can_follow, is_inside as is_inside, type_of as type_of
