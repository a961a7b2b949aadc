"""Experiments in which the truth is known: noise models, measures and the demo."""
