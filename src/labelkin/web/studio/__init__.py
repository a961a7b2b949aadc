"""A project as a Label Studio ML backend.

Label Studio holds the annotations, and the project follows it. `server` takes Label Studio's calls,
`client` makes ours, and `backend` keeps the two sides in step. On the way in, `tasks` turns tasks
into items and `ledger` annotations into answers. On the way out, `feedback` predicts and orders the
tasks, and marks the doubted ones.
"""
