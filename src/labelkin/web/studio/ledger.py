"""Which annotations a project holds, so that each counts once however often it arrives.

An annotation is stored as a page's answer is: one event, whose detail also says where it came
from. A change or a deletion is an undo of that event.

An annotation that started from labelkin's own prediction is not independent of the model. It is
stored under its author's name with `ASSISTED` added, so the jury rates such answers apart from the
same person's own. That holds whether the prediction was accepted or changed: if only the changed
ones counted as the person's, every one of their answers would contradict the model.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from labelkin.campaign import page_answers
from labelkin.campaign.page_answers import Change, PageAnswer
from labelkin.campaign.store import Store

ASSISTED = " (shown a prediction)"


@dataclass(frozen=True)
class Answer:
    """An annotation as it now stands. `label` is None if it holds no answer.

    `editor` saved it last. `aliases` are the names that its author has in exports. It is `accepted`
    if it repeats the prediction that it started from, and `unseen` if nobody even opened it, as
    after the action Create Annotations From Predictions.
    """

    annotation: int
    task: int
    item: str
    label: str | None
    author: str
    editor: str
    aliases: tuple[str, ...] = ()
    accepted: bool = False
    unseen: bool = False


@dataclass(frozen=True)
class Held:
    """An annotation's answer as the project holds it."""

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


def record(opened: Store, uid: str, annotations: list[Answer]) -> int:
    """Bring the project up to date with these, and say how many of them changed it.

    Who changes someone else's annotation gives an answer of their own, and the first remains as a
    vote. Otherwise every correction would be credited to the one who made the mistake.
    """
    earlier: dict[int, list[Held]] = defaultdict(list)
    for answer in held(opened, uid, [said.annotation for said in annotations]):
        earlier[answer.annotation].append(answer)
    last_said, changed = _last_said(opened, {said.item for said in annotations}), 0
    unseen = _unseen(opened, uid, annotations)
    for said in annotations:
        before = earlier[said.annotation]
        if (said.annotation, said.label) in unseen:
            continue
        if said.label == (before[-1].label if before else None):
            continue
        if said.label is None:
            withdraw(opened, before)
        elif before or not _repeats(said, last_said[said.item]):
            who = said.editor if before else said.author
            withdraw(opened, [one for one in before if _person(one.annotator) == _person(who)])
            change = Change(
                f"{uid}/{said.annotation}", who, False, [PageAnswer(said.item, said.label)]
            )
            source = {"studio": uid, "task": said.task, "annotation": said.annotation}
            page_answers.record(opened, change, source)
            last_said[said.item][who] = said.label
        else:
            continue
        changed += 1
    return changed


def _person(annotator: str) -> str:
    return annotator.removesuffix(ASSISTED)


def _repeats(said: Answer, earlier: dict[str, str]) -> bool:
    """Whether a new annotation adds nothing to the `earlier` answers about its item.

    Its author may have given it in an exported file, or on a copy of the task. And a prediction is
    one vote, however many people accept it.
    """
    agreeing = [annotator for annotator, label in earlier.items() if label == said.label]
    return any(
        _person(one) in said.aliases or (said.accepted and one.endswith(ASSISTED))
        for one in agreeing
    )


def _unseen(opened: Store, uid: str, annotations: list[Answer]) -> set[tuple[int, str | None]]:
    """The annotations that are only a prediction, each with that label. They are no answers.

    They are noted in the project, since deleting the prediction erases the sign of their origin.
    """
    noted = opened.rows(
        "SELECT json_extract(detail, '$.unseen') FROM live"
        " WHERE kind = 'answer' AND json_extract(detail, '$.studio') = ?",
        uid,
    )
    known = {(number, label) for (found,) in noted for number, label in json.loads(found)}
    if new := {(one.annotation, one.label) for one in annotations if one.unseen} - known:
        opened.add_event("answer", {"answers": 0, "studio": uid, "unseen": sorted(new)})
    return known | new


def _last_said(opened: Store, items: set[str]) -> dict[str, dict[str, str]]:
    """By item and by annotator, the last answer in force."""
    rows = opened.rows(
        "SELECT id, annotator, label FROM answers JOIN live USING (event)"
        " WHERE id IN (SELECT value FROM json_each(?)) ORDER BY answer",
        json.dumps(list(items)),
    )
    said: dict[str, dict[str, str]] = defaultdict(dict)
    for item, annotator, label in rows:
        said[item][annotator] = label
    return said
