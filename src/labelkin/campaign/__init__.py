"""Labelling campaigns: choose items, take in answers, screen them and learn from them.

`campaign.py` holds one moment of a campaign as arrays, and `strategies/` and `policies.py` act on
it. A simulation runs that code too. The other modules make it a `Project`: `store/` keeps its
events in a file, and `state.py` derives the present from them.

Each command then has a module that reads the state and stores any change: `ingest.py` for init and
add, `questions.py` for ask, `answers.py` for answer, `page_answers.py` for answers from a browser,
`history.py` for undo, `status.py`, and `predictions.py` for export and predict.
"""
