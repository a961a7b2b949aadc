"""Prodigy's `db-out`, known by `answer` beside `_input_hash`, `_task_hash` or `_view_id`.

A record is one question to one annotator, and only an accepted record gives a label. The records
about one input are one item, whose id is its own `id`, or else the input's hash.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from labelkin.errors import InputError
from labelkin.io.formats.exports import Record, WayBack, as_cell, common_table, records_of
from labelkin.io.table import Table, fold
from labelkin.wording import count

MARKS = {"_input_hash", "_task_hash", "_view_id"}
# What Prodigy adds to an item, besides the keys that start with an underscore.
_ADDED = {"answer", "accept", "options", "config", "spans", "tokens", "versions", "sessions"}
_ADDED |= {"score", "priority"}
_SPAN_VIEWS = ("ner_manual", "spans_manual")


def read(table: Table, wanted: Sequence[str], are_items: bool) -> Table | None:
    """A row for each item and annotator, or None if the table is no export of Prodigy."""
    if "answer" not in table.columns or not MARKS & set(table.columns):
        return None
    answers = table.text("answer").str.lower()
    table.check(
        ~answers.isin(["accept", "reject", "ignore", ""]), "answer", "is no Prodigy answer."
    )
    table = replace(table, frame=table.frame.assign(answer=answers.astype(object)))
    records = records_of(table)
    key = next((key for key in ("id", "_input_hash") if _all_have(records, key)), None)
    of_item = defaultdict[str, list[int]](list)
    of_annotator = defaultdict[tuple[str, Any], list[int]](list)
    for number, record in records.items():
        item = str(record[key] if key else len(of_item))
        of_item[item].append(number)
        who = record.get("_annotator_id") or record.get("_session_id")
        of_annotator[item, who and str(who)].append(number)
    if any(record.get("_view_id") == "ner" for record in records.values()):
        raise InputError(
            f"{table.name} holds yes-or-no answers about single entities, which leave the rest of "
            "each text untagged. Export a set made with ner.manual or ner.correct."
        )

    is_entities = any(map(_is_about_entities, records.values()))
    rows, same_item = {}, {}
    for (item, who), numbers in of_annotator.items():
        accepted = [records[one] for one in numbers if records[one].get("answer") == "accept"]
        if is_entities:
            label = accepted[-1].get("spans") or [] if accepted else None
        else:
            label = as_cell(_classes(accepted))
        fields = records[numbers[0]].items()
        own = {name: cell for name, cell in fields if name not in _ADDED and name[0] != "_"}
        rows[numbers[0]] = own | {"id": item, "label": label, "annotator": who}
        same_item[numbers[0]] = of_item[item]
    if others := sum(record.get("answer") != "accept" for record in records.values()):
        table.notes.add(
            f"{table.name}: {count(others, 'rejected or ignored answer')} gave no label."
        )
    return common_table(
        table,
        rows,
        aliases={name: "label" for name in ("accept", "spans") if name in map(fold, wanted)},
        bookkeeping=["meta"] * ("meta" in table.columns),
        annotator="annotator",
        as_records=WayBack(table, same_item, "label", _retag if is_entities else _relabel),
    )


def _all_have(records: dict[int, Record], key: str) -> bool:
    return all(record.get(key) not in (None, "") for record in records.values())


def _is_about_entities(record: Record) -> bool:
    """A question about a class may have `spans` too, to show where a pattern matched."""
    has_class = "label" in record or "accept" in record
    return record.get("_view_id") in _SPAN_VIEWS or (bool(record.get("spans")) and not has_class)


def _said(record: Record) -> list[Any]:
    """The options that were ticked, or the one class that the question was about."""
    said = record["accept"] if "accept" in record else record.get("label")
    return said if isinstance(said, list) else [] if said in (None, "") else [said]


def _classes(accepted: list[Record]) -> list[Any]:
    """One annotator's classes: their last choice, or each class that they said yes to."""
    if accepted and "accept" in accepted[-1]:
        return _said(accepted[-1])
    return list({str(name): name for record in accepted for name in _said(record)}.values())


def _relabel(records: list[Record], classes: list[Any]) -> None:
    """Accepted records that disagree are corrected if one is needed, and otherwise ignored."""
    wanted = set(map(str, classes))
    is_choice = any("accept" in record for record in records)
    missing, spare = dict.fromkeys(map(str, classes)), []
    for record in records:
        said = set(map(str, _said(record)))
        agrees = bool(said) and (said == wanted if is_choice else said <= wanted)
        if agrees and record.get("answer") in ("accept", "reject"):
            record["answer"] = "accept"
            missing = {name: None for name in missing if name not in said}
        elif record.get("answer") == "accept":
            record["answer"] = "ignore"
            spare.append(record)
    spare = spare or [record for record in records if record.get("answer") != "accept"]
    if is_choice and missing:
        ids = {str(option["id"]): option["id"] for option in spare[-1].get("options") or []}
        spare[-1].update(accept=[ids.get(name, name) for name in missing], answer="accept")
    elif len(missing) > len(spare):
        raise InputError(
            "A Prodigy record of a yes-or-no question holds one class, so it cannot take "
            f"{'|'.join(sorted(wanted))}. Write the cleaned table as CSV or Parquet."
        )
    else:
        for record, name in zip(spare, missing, strict=False):
            record.update(label=name, answer="accept")


def _retag(records: list[Record], spans: list[Any]) -> None:
    *earlier, last = (record for record in records if record.get("answer") == "accept")
    for record in earlier:
        record["answer"] = "ignore"
    last["spans"] = []
    for span in spans:
        covered = [
            place
            for place, token in enumerate(last.get("tokens") or [])
            if token["start"] < span["end"] and span["start"] < token["end"]
        ]
        places = {"token_start": covered[0], "token_end": covered[-1]} if covered else {}
        last["spans"].append(span | places)
