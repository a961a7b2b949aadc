"""Check a page's answers against the project before they are stored."""

from dataclasses import replace

import pandas as pd

from labelkin.campaign import page_answers
from labelkin.campaign.page_answers import Change
from labelkin.campaign.state import Items
from labelkin.campaign.store.store import Store
from labelkin.data.classes import NO_CLASS_FITS, Classes
from labelkin.data.encoded import NONE
from labelkin.data.structured.lists import join, members
from labelkin.errors import InputError
from labelkin.io import limits
from labelkin.web.snapshot import Snapshot
from labelkin.wording import near_spelling, quote


class Refusal(Exception):
    """Nothing was stored, and the same request would be refused again.

    `facts` let the page offer a way on: the class that was `meant`, or who answered `meanwhile`.
    """

    def __init__(self, message: str, **facts: object) -> None:
        super().__init__(message)
        self.facts = facts


def checked(opened: Store, snapshot: Snapshot, change: Change, confirmed: bool) -> Change:
    """The change, in the project's own spelling of its classes."""
    if snapshot.state.items.events != Items.live_events(opened)[: len(snapshot.state.items.events)]:
        raise InputError("Items were just taken out of the project. Try again in a moment.")
    recent = page_answers.answered_since(opened, snapshot.state.event).values()
    classes = list(filter(None, dict.fromkeys([*snapshot.classes, *(one for _, one in recent)])))
    several = snapshot.state.setup.multi_label
    classes = members(classes) if several else classes
    unseen = {} if change.seen is None else page_answers.answered_since(opened, change.seen)
    answers = []
    for answer in change.answers:
        if answer.id not in snapshot.state.items.index:
            raise Refusal(f"There is no item {quote(answer.id)}.")
        if answer.id in unseen:
            annotator, label = unseen[answer.id]
            raise Refusal(
                f"{quote(answer.id)} was answered meanwhile.",
                meanwhile={"id": answer.id, "annotator": annotator, "label": label},
            )
        parts = snapshot.named_in(answer.label)
        label = join({_spelt(part.strip(), classes, confirmed) for part in parts} - {""})
        answers.append(replace(answer, label=label))
    return replace(change, answers=answers)


def _spelt(label: str, classes: list[str], confirmed: bool) -> str:
    if label.lower() in ("", NO_CLASS_FITS):
        return ""
    if (code := Classes.named(classes).codes(pd.Series([label]))[0]) != NONE:
        return str(classes[code])
    if len(classes) >= limits.CLASSES:
        raise Refusal(f"There is no class {quote(label)}, and the limit is {limits.CLASSES:,}.")
    if not confirmed and (near := near_spelling(label, classes)):
        raise Refusal(
            f"{quote(label)} looks like a slip for {quote(near)}.", meant=near, typed=label
        )
    return label
