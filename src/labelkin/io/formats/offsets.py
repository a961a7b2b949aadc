"""Entities as offsets into a text, as doccano, Label Studio, Prodigy and Ground Truth give them.

A row is one text, and a cell lists its entities, each as `[start, end, type]` or as an object with
such keys. An empty list means no entities, and an empty cell that nobody has tagged the text. The
text is cut into words here, and cleaned tags go back as offsets in the file's own form.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pandas as pd

from labelkin.errors import InputError
from labelkin.io import cells
from labelkin.io.formats.corpus import Asked, Corpus, Tags
from labelkin.io.table import Table
from labelkin.wording import count, quote, some

TEXTS = ("text", "data", "source", "content", "sentence")
_KEYS = (
    ("start", "start_offset", "startOffset"),
    ("end", "end_offset", "endOffset"),
    ("label", "labels", "type", "entity_group", "entity"),
)
_LOOK_AT = 1_000  # rows in which a column of entities is sure to have one
# Punctuation marks, and the characters of Chinese and Japanese, are each a word by themselves.
_ALONE = r"!-/:-@\[-`{-~\u00a1\u00ab\u00bb\u00bf\u060c\u0964\u2010-\u2027\u3001-\u9fff\uff01-\uff0f"
WORD = re.compile(rf"[^\s{_ALONE}]+|\S")


@dataclass(frozen=True)
class _Span:
    """An entity, and the list or object that the file has for it."""

    start: int
    end: int
    type: str
    written: Any = None


def read(table: Table, asked: Asked) -> Corpus | None:
    """The table's texts as tagged words, or None if its labels are not offsets."""
    column = _column_of_spans(table, asked.label)
    if column is None:
        return None
    table = _one_answer_a_text(table, column)
    texts = cells.as_text(table.frame[_column_of_text(table, asked.text)]).tolist()
    words, tags, rows, bounds = list[str](), list[str](), list[int](), list[tuple[int, int]]()
    outer, inner = dict[int, list[_Span]](), dict[int, list[_Span]]()
    for row, cell in enumerate(table.frame[column]):
        if (listed := cells.parsed(cell)) is None and not cells.is_blank(cell):
            table.refuse(np.arange(len(table)) == row, column, "is not a list of entities.")
        if listed is None:
            continue
        spans = [_checked(entry, texts[row], table, row) for entry in listed]
        outer[row], inner[row] = _without_overlaps(spans)
        for start, end, tag in _words(texts[row], outer[row]):
            words.append(texts[row][start:end])
            tags.append(tag)
            rows.append(row)
            bounds.append((start, end))
    if overlapping := sum(map(len, inner.values())):
        table.notes.add(
            f"{table.name}: {count(overlapping, 'entity', 'entities')} that overlap a longer one "
            "are not audited, and stay as they are."
        )
    sentence, given = np.array(rows, int), np.array(tags, object)
    model = next((span.written for spans in outer.values() for span in spans), None)

    def retag(new: Tags) -> pd.DataFrame:
        after = table.frame[column].to_numpy(object, copy=True)
        for row in np.unique(sentence[new != given]):
            first, last = np.searchsorted(sentence, [row, row + 1])
            found = _entities(new[first:last], bounds[first:last])
            listed = _as_written(found, outer[row], texts[row], model)
            listed += [span.written for span in inner[row]]
            after[row] = cells.like(after[row], listed)
        return table.frame.reset_index(drop=True).assign(**{column: after})

    return Corpus(
        table.name,
        pd.Series(words, dtype=cells.TEXT),
        pd.Series(tags, dtype=cells.TEXT),
        sentence,
        asked.documents(table)[sentence],
        table.frame.index.to_numpy()[sentence],
        retag,
        table,
    )


def _column_of_spans(table: Table, label: str | None) -> str | None:
    """The column of labels if it holds offsets; without such a column, the only one that does."""
    named = table.find(label or "label")
    names = [named] if named else [] if label else table.columns
    found = [name for name in names if _holds_spans(table.frame[name])]
    if len(found) > 1:
        raise InputError(f"{table.name} has entities in {some(found)}. Choose one with --label.")
    return next(iter(found), None)


def _holds_spans(column: pd.Series) -> bool:
    for cell in islice(column, _LOOK_AT):
        if listed := cells.parsed(cell):
            return _span(listed[0]) is not None
        if listed is None and not cells.is_blank(cell):
            break
    return False


def _column_of_text(table: Table, named: Sequence[str]) -> str:
    usual = next(filter(None, map(table.find, TEXTS)), "text")
    return table.require(named[0] if named else usual, "Name the entities' text with --text.")


def _one_answer_a_text(table: Table, column: str) -> Table:
    """Of an export's several answers about one text, the last that holds entities or `[]`."""
    if table.origin.annotator is None:
        return table
    ids, answered = table.text("id"), table.frame[column].notna()
    if earlier := int(ids[answered].duplicated().sum()):
        table.notes.add(
            f"{table.name}: each text's last answer was read, and not {count(earlier, 'other')}."
        )
    kept = ids.iloc[np.argsort(answered.to_numpy(), kind="stable")].drop_duplicates(keep="last")
    return table.only(ids.index.isin(kept.index))


def _keys(entry: dict[str, Any]) -> list[str]:
    """What this object calls the start, the end and the type."""
    return [next((key for key in names if key in entry), "") for names in _KEYS]


def _span(entry: Any) -> _Span | None:
    parts = [entry.get(key) for key in _keys(entry)] if isinstance(entry, dict) else entry
    if not isinstance(parts, list | tuple) or len(parts) != 3:
        return None
    start, end, kind = parts
    kind = kind[0] if isinstance(kind, list | np.ndarray) and len(kind) else kind
    if isinstance(start, int) and isinstance(end, int) and isinstance(kind, str) and kind.strip():
        return _Span(start, end, kind.strip(), entry)
    return None


def _checked(entry: Any, text: str, table: Table, row: int) -> _Span:
    where, span = f"{table.name}, row {table.frame.index[row]}", _span(entry)
    if span is None:
        raise InputError(f"{where}: {quote(entry)} is not an entity's start, end and type.")
    if not 0 <= span.start < span.end <= len(text):
        raise InputError(
            f"{where}: the entity from {span.start} to {span.end} does not fit a text of "
            f"{count(len(text), 'character')}."
        )
    covered, said = text[span.start : span.end], isinstance(entry, dict) and entry.get("text")
    # Label Studio writes a line break inside an entity as a backslash and an n.
    if said and str(said).replace("\\n", " ").split() != covered.replace("\\n", " ").split():
        raise InputError(
            f"{where}: the entity {quote(said)} has offsets that give {quote(covered)}. Either the "
            "text was changed after it was tagged, or the offsets do not count characters."
        )
    return span


def _without_overlaps(spans: list[_Span]) -> tuple[list[_Span], list[_Span]]:
    """The longest entities that do not overlap, in order; and the others."""
    kept, others = list[_Span](), list[_Span]()
    for span in sorted(spans, key=lambda span: span.start - span.end):
        overlaps = any(span.start < one.end and one.start < span.end for one in kept)
        (others if overlaps else kept).append(span)
    return sorted(kept, key=lambda span: span.start), others


def _words(text: str, spans: list[_Span]) -> Iterator[tuple[int, int, str]]:
    """Each word's start, end and tag. An entity that ends inside a word cuts it there."""
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    for place, (start, end) in enumerate(pairwise(edges)):
        for number, word in enumerate(WORD.finditer(text, start, end)):
            tag = f"{'I' if number else 'B'}-{spans[place // 2].type}" if place % 2 else "O"
            yield word.start(), word.end(), tag


def _entities(tags: Tags, bounds: list[tuple[int, int]]) -> list[_Span]:
    spans = list[_Span]()
    for tag, (start, end) in zip(tags, bounds, strict=True):
        if tag != "O":
            spans.append(_Span(spans.pop().start if tag[0] == "I" else start, end, tag[2:]))
    return spans


def _as_written(spans: list[_Span], old: list[_Span], text: str, model: Any) -> list[Any]:
    """New entities in the form of `model`. One that replaces an `old` one keeps its other keys."""
    written, unused = [], list(old)
    ids = [one.written.get("id") for one in old if isinstance(one.written, dict)]
    next_id = max((one for one in ids if isinstance(one, int)), default=0) + 1
    for span in spans:
        was = next((one for one in unused if one.start < span.end and span.start < one.end), None)
        unused = [one for one in unused if one is not was]
        same_words = was and text[was.start : was.end].strip() == text[span.start : span.end]
        if was and same_words and was.type == span.type:
            written.append(was.written)
        elif not isinstance(model, dict):
            written.append([span.start, span.end, span.type])
        else:
            start, end, kind = _keys(model)
            name = span.type if isinstance(model[kind], str) else [span.type]
            entry = {**(was.written if was else {}), start: span.start, end: span.end, kind: name}
            if "text" in model:
                entry["text"] = text[span.start : span.end]
            if isinstance(model.get("id"), int) and "id" not in entry:
                entry["id"], next_id = next_id, next_id + 1
            written.append(entry)
    return written
