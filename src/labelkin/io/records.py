"""Read JSON and JSON Lines. Tools put either under either suffix, so both are read alike."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.errors import InputError, Notes
from labelkin.io import limits
from labelkin.io.decoding import read_text
from labelkin.io.table import Table, named_in, with_header
from labelkin.wording import some

SUFFIXES = (".json", ".jsonl", ".ndjson", ".manifest")
_VISIBLE = re.compile(r"\S")


def read_values(path: Path, notes: Notes) -> dict[int, Any]:
    """The JSON values that follow each other in a file, under the line where each starts."""
    text = read_text(path, notes).replace("\r\n", "\n").replace("\r", "\n")
    decoder, values = json.JSONDecoder(), dict[int, Any]()
    line, start, end = 1, 0, 0
    try:
        while found := _VISIBLE.search(text, end):
            line, start = line + text.count("\n", start, found.start()), found.start()
            if line in values:
                raise json.JSONDecodeError("Extra data", text, start)
            values[line], end = decoder.raw_decode(text, start)
    except RecursionError:
        raise limits.too_deep(str(path)) from None
    except ValueError as error:
        where = f"{path}, row {line}" if values else path
        raise InputError(f"{where} is not valid JSON: {error}.") from None
    limits.check_nesting(list(values.values()), str(path))
    if re.search(r"\\ud[89a-f]", text, re.IGNORECASE):  # half an emoji cannot be stored as text
        mended = json.dumps(list(values.values()), ensure_ascii=False).encode(errors="replace")
        return dict(zip(values, json.loads(mended), strict=True))
    return values


def read_document(path: Path, notes: Notes) -> Any:
    """A file's one value, or the list of its several."""
    values = list(read_values(path, notes).values())
    if not values:
        raise InputError(f"{path} is empty.")
    return values[0] if len(values) == 1 else values


def read_records(path: Path, names: Sequence[str], notes: Notes) -> Table:
    """The rows, numbered as a user would count them: by line, or by place in an array."""
    records = read_values(path, notes)
    if len(records) == 1:
        (document,) = records.values()
        records = dict(enumerate(_rows(document, str(path), names), 1))
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'{path}, row {row}: expected an object such as {{"id": 1, ...}}.')
    frame = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    return with_header(str(path), frame)


def _rows(document: Any, name: str, names: Sequence[str]) -> list[Any]:
    """The rows of one document: an array, one under a key, or a layout of pandas' `to_json`."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    kinds, named = set(map(type, document.values())), named_in(list(document), names)
    try:
        if kinds == {list} and {"columns", "data"} <= set(document):
            split = pd.DataFrame(document["data"], document.get("index"), dtype=object)
            return _with_ids(split.set_axis(document["columns"], axis="columns"), name)
        if named and kinds in ({list}, {dict}):
            return _with_ids(pd.DataFrame(document, dtype=object), name)
        if kinds == {dict} and named_in(list(next(iter(document.values()))), names):
            return _with_ids(
                pd.DataFrame(list(document.values()), list(document), dtype=object), name
            )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} does not hold a table: {error}") from None
    arrays = [key for key, value in document.items() if _is_array_of_objects(value)]
    is_item = isinstance(document.get("text"), str) or isinstance(document.get("data"), dict)
    if named or is_item or not arrays:
        return [document]  # the only line of a JSON Lines file, or one Label Studio task
    if len(arrays) > 1 and "data" not in arrays:
        raise InputError(f"{name} holds several tables: {some(arrays)}. Save one by itself.")
    return list(document["data" if "data" in arrays else arrays[0]])


def _is_array_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _with_ids(frame: pd.DataFrame, name: str) -> list[Any]:
    """Row keys are the ids, unless there is a column of those or the keys only count the rows."""
    if frame.columns.has_duplicates:  # which a record cannot hold
        frame = with_header(name, frame).frame
    counted = list(map(str, frame.index)) == list(map(str, range(len(frame))))
    keyed = frame if counted or named_in(list(frame), ["id"]) else frame.assign(id=frame.index)
    return keyed.to_dict("records")
