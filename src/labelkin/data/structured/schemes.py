"""Moved."""

from labelkin.io.formats.corpus import TAG as TAG
from labelkin.io.formats.corpus import can_follow as can_follow
from labelkin.io.formats.corpus import is_inside as is_inside
from labelkin.io.formats.corpus import type_of as type_of
