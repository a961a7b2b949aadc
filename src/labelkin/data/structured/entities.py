"""Moved."""

from labelkin.data.tagged import read_sources as read_sources
