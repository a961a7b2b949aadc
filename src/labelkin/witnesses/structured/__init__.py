"""Witnesses of labels with a structure: sets of classes, and entities in running text."""
