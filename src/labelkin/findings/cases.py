"""Moved."""

from labelkin.findings.tallies import Phrases as Phrases
