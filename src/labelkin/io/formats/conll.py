"""CoNLL files: a word a line with its tag last, and a blank line between sentences."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.data.structured.corpus import Corpus
from labelkin.data.structured.schemes import TAG
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.decoding import format_suffix, lines_of, read_text
from labelkin.io.reading import is_path, opening
from labelkin.wording import count, quote

SUFFIXES = (".conll", ".iob", ".iob2", ".bio")
_FIELDS, _TABBED = re.compile(r"[^ \t\r\n]+"), re.compile(r"[^ \t\r\n](?:[^\t\r\n]*[^ \t\r\n])?")


def is_conll(source: object) -> bool:
    return is_path(source) and format_suffix(Path(source)) in SUFFIXES


def read(source: Any, notes: Notes) -> Corpus:
    with opening(source) as path:
        lines = list(lines_of(read_text(path, notes)))
    rows: list[tuple[int, int, int, int]] = []
    firsts, seconds, tags = list[str](), list[str](), list[str]()
    sentence, document, ended, new_document = -1, -1, True, True
    for number, line in enumerate(lines, 1):
        fields = _fields(line)
        if not fields or fields[0] == "-DOCSTART-":
            ended, new_document = True, new_document or bool(fields)
        elif not (ended and _is_comment(line, fields)):
            sentence, document = sentence + ended, document + new_document
            ended = new_document = False
            rows.append((number, sentence, document, len(fields)))
            firsts.append(fields[0])
            seconds.append(fields[min(1, len(fields) - 1)])
            tags.append(fields[-1])
    numbers, sentences, documents, widths = np.array(rows, int).reshape(-1, 4).T
    usual = max((Counter(widths[widths > 1].tolist()) or Counter([2])).most_common(1))[0]
    if (odd := np.flatnonzero(widths != usual)).size:
        number = numbers[odd[0]]
        raise InputError(
            f"{path}, line {number}: {quote(lines[number - 1].strip())} has "
            f"{count(widths[odd[0]], 'field')}, and not {usual}. A line holds one word, with its "
            "tag last."
        )
    numbered = usual > 2 and all(map(str.isdecimal, firsts))
    words, labels = (
        pd.Series(one, dtype=cells.TEXT) for one in (seconds if numbered else firsts, tags)
    )
    return Corpus(str(path), words, labels, sentences, documents, numbers, lines)


def retagged(lines: list[str], tags: dict[int, str]) -> str:
    """The file with other tags on the lines of these numbers, and nothing else touched."""
    lines = list(lines)
    for number, tag in tags.items():
        line = lines[number - 1]
        before, _, after = line.rpartition(_fields(line)[-1])
        lines[number - 1] = before + tag + after
    return "".join(lines)


def _fields(line: str) -> list[str]:
    """Between tabs, a word may hold spaces."""
    fields: list[str] = _TABBED.findall(line)
    return fields if len(fields) > 1 and " " not in fields[-1] else _FIELDS.findall(line)


def _is_comment(line: str, fields: list[str]) -> bool:
    """Such as `# sent_id = 4`. A line that ends in a tag holds the word `#`."""
    return line.startswith("# ") and ("=" in line or not re.fullmatch(TAG, fields[-1]))
