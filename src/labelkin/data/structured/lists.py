"""Moved."""

from labelkin.io.lists import JOIN as JOIN, entries as entries, join as join, literal as literal, members as members
