"""Witnesses that read what items share: attributes, groups and words."""
