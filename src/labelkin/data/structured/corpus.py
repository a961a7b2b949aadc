"""Moved."""

from labelkin.io.formats.corpus import Corpus as Corpus
