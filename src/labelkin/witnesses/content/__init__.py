"""Witnesses that read an item's own text, numbers, categories or features."""
