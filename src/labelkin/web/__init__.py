"""Label and review in the browser: a thin view of a project.

A request passes the guard in `server.py` and reaches `routes.py`, which hands it to the `Queue`.
The queue deals items from a `Snapshot`, which a background thread renews after each change.
"""
