"""A project's past: every answer that it was ever given, and taking back the last change."""

import json

import pandas as pd

from labelkin.campaign.state import typed
from labelkin.campaign.store.store import Store
from labelkin.errors import InputError
from labelkin.wording import count


def all_answers(store: Store) -> pd.DataFrame:
    rows = store.table(
        "SELECT id, label, annotator, round, trusted, score, fate, time,"
        " event NOT IN (SELECT event FROM live) AS undone,"
        " kind = 'keystroke' AND json_extract(detail, '$.answers') > 1 AS bulk"
        " FROM answers JOIN events USING (event) ORDER BY answer"
    )
    return typed(rows).astype({"undone": bool, "bulk": bool})


def undo_last(store: Store) -> str:
    """Hide the last live event, and say what it was."""
    event, kind, stored = store.rows(
        "SELECT event, kind, detail FROM live ORDER BY event DESC LIMIT 1"
    )[0]
    if kind == "init":
        raise InputError("There is nothing to undo.")
    store.add_event("undo", {}, undoes=event)
    detail = json.loads(stored)
    if kind == "ask":
        return f"the {count(detail['items'], 'question')} of round {detail['round']}"
    if kind == "add":
        return f"the adding of {count(detail['items'], 'item') if detail['items'] else 'context'}"
    return count(detail["answers"], "answer")
