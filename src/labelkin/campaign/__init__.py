"""Labelling campaigns: choose items, take in answers, screen them and learn from them.

`campaign.py` holds one moment of a campaign as arrays, and `strategies/` and `policies.py` act on
it. A simulation runs that code too. The other modules make it a `Project`: `store/` keeps its
events in a file, and `state.py` derives the present from them.
"""
