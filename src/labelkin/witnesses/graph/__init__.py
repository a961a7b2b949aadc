"""Witnesses that read links."""
