"""One round of a labelling campaign as pure steps: choose, then record, screen and learn.

A project on disk and a simulation both run this code. They differ only in who answers.
"""
