"""CoNLL files: a word a line with its tag, and a blank line between sentences. Also CoNLL-U."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.decoding import format_suffix, has_utf8_mark, lines_of, read_text, read_top
from labelkin.io.formats.corpus import TAG, Asked, Corpus, Tags
from labelkin.wording import count, quote

SUFFIXES = (".conll", ".conllu", ".conllup", ".iob", ".iob2", ".bio")
_LOOK_AT = 1 << 16  # bytes at the top of a file whose suffix does not say what it is
_WORDS, _TABBED = re.compile(r"[^ \t\r\n]+"), re.compile(r"[^ \t\r\n](?:[^\t\r\n]*[^ \t\r\n])?")
_LABEL_STUDIO = re.compile(r"(\S+) (-X-) (_) (\S.*?)\s*$")  # whose types may have spaces
_IS_TAG = re.compile(TAG).fullmatch
_NO_WORD = re.compile(r"\d+[-.]\d+")  # CoNLL-U's numbers for contractions and left-out words
_HEADINGS = ("word", "words", "token", "tokens", "form")
_PHRASES = {"", "NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_NESTED = 0.9  # the share of an inner column's entities that lie in the outer's; errors break a few


class _Line(NamedTuple):
    number: int
    sentence: int
    document: int
    fields: list[str]


def _is_conll(path: Path) -> bool:
    """Whether the file has CoNLL's suffix, or else starts with sentences of tagged words."""
    if format_suffix(path) in SUFFIXES:
        return True
    top = list(lines_of(read_top(path, _LOOK_AT)))
    rows = list(islice(_tagged_lines(top), 1_000))
    tags = [[field for field in row.fields[1:] if _IS_TAG(field)] for row in rows]
    has_entity = any(tag != "O" for own in tags for tag in own)
    # The first row of a table would be its header, which holds no tag.
    return has_entity and bool(tags[0]) and rows[-1].sentence > 0 and all(map(any, tags[:20]))


def read(path: Path, asked: Asked, notes: Notes) -> Corpus | None:
    """The file's tagged words, or None if it is no CoNLL file.

    `asked.label` is the number of the column of tags, from 1, or its key in CoNLL-U's last field.
    """
    if not _is_conll(path):
        return None
    lines = list(lines_of(read_text(path, notes)))
    mark = "\ufeff" if has_utf8_mark(path) else ""
    rows = list(_tagged_lines(lines))
    if not rows:
        raise InputError(f"{path} has no words.")
    widths = Counter(len(row.fields) for row in rows if len(row.fields) > 1) or Counter([2])
    usual = widths.most_common(1)[0][0]
    if odd := next((row for row in rows if len(row.fields) != usual), None):
        raise InputError(
            f"{path}, line {odd.number}: {quote(lines[odd.number - 1].strip())} has "
            f"{count(len(odd.fields), 'field')}, and not {usual}. A line holds a word and its tag."
        )
    numbered = usual > 2 and all(re.fullmatch(r"\d+(?:[-.]\d+)?", row.fields[0]) for row in rows)
    rows = [row for row in rows if not (numbered and _NO_WORD.fullmatch(row.fields[0]))]
    fields = pd.DataFrame([row.fields for row in rows], dtype=cells.TEXT)
    word = int(numbered)
    columns = {str(place + 1): fields[place] for place in range(word + 1, usual)}
    if numbered and usual == 10:
        columns |= _keyed_tags(fields[9])
    chosen = _column_of_tags(columns, asked.label, str(path), notes)
    tags = columns[chosen]
    numbers, sentences, documents = np.array([row[:3] for row in rows]).T

    def retag(new: Tags) -> str:
        """The file with the new tags, and nothing else touched."""
        changed = list(lines)
        for at in np.flatnonzero(new != tags.to_numpy(object)):
            changed[numbers[at] - 1] = _with_tag(lines[numbers[at] - 1], chosen, new[at])
        return mark + "".join(changed)

    suffixes = tuple(dict.fromkeys([format_suffix(path), *SUFFIXES]))
    return Corpus(
        str(path), fields[word], tags, sentences, documents, numbers, retag, None, suffixes
    )


def _tagged_lines(lines: list[str]) -> Iterator[_Line]:
    sentence, document, ended, new_document = -1, -1, True, True
    for number, line in enumerate(lines, 1):
        fields = [line[start:end] for start, end in _spans(line)]
        if not fields or fields[0] == "-DOCSTART-":
            ended, new_document = True, new_document or bool(fields)
        elif ended and _is_comment(line, fields):
            new_document |= line.startswith("# newdoc")
        elif sentence >= 0 or not _is_header(fields):
            sentence, document = sentence + ended, document + new_document
            ended = new_document = False
            yield _Line(number, sentence, document, fields)


def _spans(line: str) -> list[tuple[int, int]]:
    """Where each field of a line starts and ends. Between tabs, a field may hold spaces."""
    if "\t" in line:
        found = list(_TABBED.finditer(line))
        if len(found) > 2 or (found[1:] and (" " not in found[1][0] or _IS_TAG(found[1][0]))):
            return [field.span() for field in found]
    if " -X- _ " in line and (parts := _LABEL_STUDIO.match(line)):
        return [parts.span(place) for place in range(1, 5)]
    return [field.span() for field in _WORDS.finditer(line)]


def _is_comment(line: str, fields: list[str]) -> bool:
    """Such as `# sent_id = 4`. A line with a tag and no `=` holds the word `#`."""
    if line.startswith("#\t"):  # as GermEval names each sentence's source
        return not any(map(_IS_TAG, fields))
    return line.startswith("# ") and ("=" in line or not any(map(_IS_TAG, fields)))


def _is_header(fields: list[str]) -> bool:
    return fields[0].lower() in _HEADINGS and not any(map(_IS_TAG, fields))


def _keyed_tags(last: pd.Series) -> dict[str, pd.Series]:
    """The tags that CoNLL-U's last field holds as `NE=B-PER`, by key. A word without one is O."""
    pairs = {pair.partition("=")[::2] for cell in last.unique() for pair in cell.split("|")}
    keys = sorted({key for key, value in pairs if value != "O" and _IS_TAG(value)})
    return {
        key: last.str.extract(rf"(?:^|\|){re.escape(key)}=([^|]*)")[0].fillna("O") for key in keys
    }


def _column_of_tags(
    columns: dict[str, pd.Series], asked: str | None, name: str, notes: Notes
) -> str:
    """The only column of entity tags, or the outer one if the others are nested in it."""
    if asked is not None and asked not in columns:
        raise InputError(f"{name} has no column {quote(asked)}. Choose from {', '.join(columns)}.")
    if asked is not None:
        return asked
    tagged = {key: tags for key, tags in columns.items() if tags.str.fullmatch(TAG).mean() > 0.5}
    # CoNLL-2003 marks phrases, such as B-NP, in the column before the entities.
    inside = {
        key: (tags != "O").to_numpy(bool)
        for key, tags in tagged.items()
        if not set(pd.Series(tags.unique()).str[2:]) <= _PHRASES
    }
    if len(inside) < 2:
        return [*columns, *tagged, *inside][-1]
    outer = max(inside, key=lambda key: inside[key].sum())
    for key, own in inside.items():
        is_nested = (own & inside[outer]).sum() >= _NESTED * own.sum()
        if key != outer and not (is_nested and 2 * own.sum() <= inside[outer].sum()):
            raise InputError(
                f"{name} has tags in the columns {' and '.join(inside)}. Choose one, as with "
                f"--label {outer}."
            )
    notes.add(f"{name}: column {outer} was read. --label chooses the tags that are nested in it.")
    return outer


def _with_tag(line: str, column: str, tag: str) -> str:
    start, end = _spans(line)[int(column) - 1 if column.isdecimal() else -1]
    if not column.isdecimal():
        pairs = [pair for pair in line[start:end].split("|") if pair != "_"]
        keys = [pair.partition("=")[0] for pair in pairs]
        at = keys.index(column) if column in keys else len(pairs)
        tag = "|".join([*pairs[:at], f"{column}={tag}", *pairs[at + 1 :]])
    return line[:start] + tag + line[end:]
