"""A project's past: every answer that it was ever given, and taking a change back."""

import shlex

import pandas as pd

from labelkin.campaign.answers import known_name
from labelkin.campaign.state import shown_names, typed
from labelkin.campaign.store import Store
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import UNNAMED
from labelkin.errors import InputError
from labelkin.wording import count, quote, some


def all_answers(opened: Store) -> pd.DataFrame:
    rows = opened.table(
        "SELECT id, label, annotator, round, trusted, score, fate, time,"
        " event NOT IN (SELECT event FROM live) AS undone,"
        " kind = 'keystroke' AND json_extract(detail, '$.answers') > 1 AS bulk,"
        " model AS model_labelled"
        " FROM answers JOIN events USING (event) ORDER BY answer"
    )
    with opened.decoding("answers"):
        return typed(rows).astype(dict.fromkeys(["undone", "bulk", "model_labelled"], bool))


def undo_last(opened: Store, annotator: str | None) -> str:
    """Take back the last change, or the last one of this `annotator`, and describe it.

    An answer given in a browser is usually a colleague's, so it takes their name to undo one.
    """
    changes = "SELECT event, kind FROM live WHERE kind != 'draw'"
    if annotator is None:
        event, kind = opened.rows(f"{changes} ORDER BY event DESC LIMIT 1")[0]
    else:
        names = [name for (name,) in opened.rows("SELECT DISTINCT annotator FROM answers")]
        name = "" if annotator == UNNAMED else known_name(annotator.strip(), names)
        theirs = "kind IN ('answer', 'keystroke') AND event IN"
        theirs += " (SELECT event FROM answers WHERE annotator = ?)"
        if not (found := opened.rows(f"{changes} AND {theirs} ORDER BY event DESC LIMIT 1", name)):
            raise InputError(f"{quote(annotator)} has no answer to take back.")
        event, kind = found[0]
    if kind == "init":
        raise InputError("There is nothing to undo.")
    what = _described(opened, event, kind, opened.details(kind)[event])
    if kind == "keystroke" and annotator is None:
        name = opened.rows("SELECT annotator FROM answers WHERE event = ?", event)[0][0]
        raise InputError(
            f"The last change is {what}. To take it back all the same, add: "
            f"--annotator {shlex.quote(name or UNNAMED)}"
        )
    opened.add_event("undo", {}, undoes=event)
    return what


def _described(opened: Store, event: int, kind: str, detail: dict[str, int]) -> str:
    if kind == "ask":
        return f"the {count(detail['items'], 'question')} of round {detail['round']}"
    if kind == "add":
        return f"the adding of {count(detail['items'], 'item') if detail['items'] else 'context'}"
    if kind == "target":
        return "the setting of the target"
    rows = typed(opened.table("SELECT * FROM answers WHERE event = ?", event))
    if rows.empty:
        return "the declaring of new classes"
    noun = "trusted answer" if rows["trusted"].all() else "answer"
    what = count(len(rows), noun)
    if len(rows) == 1:
        label, name = rows["label"].iloc[0] or NO_CLASS_FITS, rows["id"].iloc[0]
        what = f"the {noun} {quote(label)} to item {quote(name)}"
    named = (rows["annotator"] != "").any()
    who = f"by {some(shown_names(rows).unique())}" if named else "without a name"
    return f"{what} {who}" + ", given in the browser" * (kind == "keystroke")


def take_back(opened: Store, event: int, annotator: str, trusted: bool) -> list[str]:
    """Undo one of this person's changes in a browser, if that is not done yet, and give its ids."""
    rows = opened.rows(
        "SELECT id, annotator, trusted FROM answers JOIN events USING (event)"
        " WHERE event = ? AND kind = 'keystroke' ORDER BY answer",
        event,
    )
    if not rows:
        raise InputError("There is no such answer to take back.")
    if (annotator, trusted) != rows[0][1:]:
        raise InputError("That answer is someone else's, and only they can take it back.")
    if opened.rows("SELECT 1 FROM live WHERE event = ?", event):
        opened.add_event("undo", {}, undoes=event)
    return [name for name, *_ in rows]
