"""Moved."""

from labelkin.io.lists import JOIN as JOIN
from labelkin.io.lists import entries as entries
from labelkin.io.lists import join as join
from labelkin.io.lists import literal as literal
from labelkin.io.lists import members as members
