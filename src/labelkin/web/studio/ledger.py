"""Which annotations a project holds, so that each counts once however often it arrives.

An annotation is stored as a page's answer is: one event, whose detail also says where it came
from. A change or a deletion is an undo of that event. So any release can open the project.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from labelkin.campaign import page_answers
from labelkin.campaign.page_answers import Change, PageAnswer
from labelkin.campaign.store.store import Store


@dataclass(frozen=True)
class Said:
    """An annotation as it now stands. `label` is None if it holds no answer.

    `editor` saved it last. `aliases` are the names that its author has in exports.
    """

    annotation: int
    task: int
    item: str
    label: str | None
    author: str
    editor: str
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Held:
    event: int
    annotation: int
    task: int
    label: str
    annotator: str


def held(opened: Store, uid: str, annotations: Collection[int] | None = None) -> list[Held]:
    """The answers in force that came from a Label Studio project, oldest first."""
    rows = opened.rows(
        "SELECT event, json_extract(detail, '$.annotation') AS annotation,"
        " json_extract(detail, '$.task'), label, annotator"
        " FROM live CROSS JOIN answers USING (event)"
        " WHERE kind = 'keystroke' AND json_extract(detail, '$.studio') = ?1"
        " AND (?2 IS NULL OR annotation IN (SELECT value FROM json_each(?2))) ORDER BY event",
        uid,
        None if annotations is None else json.dumps(list(annotations)),
    )
    return [Held(*row) for row in rows]


def withdraw(opened: Store, answers: Iterable[Held]) -> None:
    for answer in answers:
        opened.add_event("undo", {}, undoes=answer.event)


def record(opened: Store, uid: str, annotations: list[Said]) -> int:
    """Bring the project up to date with these, and say how many of them changed it.

    Who changes someone else's annotation gives an answer of their own, and the first remains as a
    vote. Otherwise every correction would be credited to the one who made the mistake.
    """
    earlier: dict[int, list[Held]] = defaultdict(list)
    for answer in held(opened, uid, [said.annotation for said in annotations]):
        earlier[answer.annotation].append(answer)
    last_said, changed = _last_said(opened, {said.item for said in annotations}), 0
    for said in annotations:
        before = earlier[said.annotation]
        if said.label == (before[-1].label if before else None):
            continue
        if said.label is None:
            withdraw(opened, before)
        elif before or all(last_said.get((said.item, one)) != said.label for one in said.aliases):
            who = said.editor if before else said.author
            withdraw(opened, [answer for answer in before if answer.annotator == who])
            change = Change(
                f"{uid}/{said.annotation}", who, False, [PageAnswer(said.item, said.label)]
            )
            source = {"studio": uid, "task": said.task, "annotation": said.annotation}
            page_answers.record(opened, change, source)
            last_said[said.item, who] = said.label
        else:  # it came earlier in an exported file, or on a copy of the task
            continue
        changed += 1
    return changed


def _last_said(opened: Store, items: set[str]) -> dict[tuple[str, str], str]:
    rows = opened.rows(
        "SELECT id, annotator, label FROM answers JOIN live USING (event)"
        " WHERE id IN (SELECT value FROM json_each(?)) ORDER BY answer",
        json.dumps(list(items)),
    )
    return {(item, annotator): label for item, annotator, label in rows}
