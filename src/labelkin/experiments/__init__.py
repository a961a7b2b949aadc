"""Experiments in which the truth is known: the paper's, and the demo."""
