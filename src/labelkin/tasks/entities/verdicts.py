"""A reviewer's verdicts on tagged text.

A verdict is about one word (id `12:3`) or a stretch of words (`12:3-5`). People read and type
tagged words with each entity in brackets, as in `to [New York]LOC`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE, Labels
from labelkin.data.tagged import AS_LABELLED, AS_SUGGESTED
from labelkin.io import cells
from labelkin.io.formats.corpus import TAG, Corpus, can_follow
from labelkin.io.table import Table
from labelkin.wording import some


def with_entity_reviews(given: Ints, tables: list[Table], corpus: Corpus) -> Labels:
    """Of two files that rule on one word, the later wins. The result forms valid spans."""
    scheme, first = corpus.scheme, corpus.first
    codes, words = given.copy(), corpus.words.tolist()
    reviewed, random, aside = np.zeros((3, len(given)), bool)
    types = {name.casefold(): name for name in scheme.types} | {name: name for name in scheme.types}
    for table in tables:
        starts, ends = _stretches(table, corpus)
        said, alone = np.full(len(given), "", object), np.zeros(len(given), bool)
        rows = zip(starts, ends, table.frame["label"], table.frame["random"], strict=True)
        for row, (start, end, verdict, at_random) in enumerate(rows):
            here, this = slice(start, end), np.arange(len(table)) == row
            reviewed[here], random[here] = True, random[here] | at_random
            aside[here] = verdict.lower() == NO_CLASS_FITS
            if aside[start]:
                continue
            tags = [
                _spelt(tag, types) for tag in as_tags(verdict, words[here], scheme.types) or [""]
            ]
            if "" in tags:
                table.refuse(
                    this,
                    "label",
                    f"is no verdict on {' '.join(words[here])[:60]!r}. Write '{AS_LABELLED}', "
                    f"'{AS_SUGGESTED}', O, a type ({some(scheme.types)}), or those words with "
                    f"each entity as [words]{scheme.types[0]}.",
                )
            if ((said[here] != "") & (said[here] != np.array(tags, object))).any():
                table.refuse(this, "id", "has two different verdicts. Keep one.")
            said[here], alone[here] = tags, re.fullmatch(TAG, verdict) is not None

        # A tag by itself is in the file's scheme, where it may join the entity beside it.
        spelt = np.where(alone, said, scheme.write(codes, first))
        codes = scheme.read(pd.Series(spelt, dtype=cells.TEXT), first)
        if (whole := np.flatnonzero((said != "") & ~alone)).size:
            opens = np.isin(whole, starts)
            codes[whole] = scheme.read(pd.Series(said[whole], dtype=cells.TEXT), opens)
            codes -= ~can_follow(np.roll(codes, 1), codes)
    reviewed |= codes != given  # where a verdict cut an entity short, the rest starts another
    verified = np.where(reviewed & ~aside, codes, NONE)
    return replace(
        Labels.unreviewed(given),
        verified=verified,
        reviewed=reviewed,
        random=random,
        set_aside=aside,
    )


def _spelt(tag: str, types: dict[str, str]) -> str:
    """Blank for an unknown type."""
    name = types.get(tag[2:]) or types.get(tag[2:].casefold())
    return tag if tag == "O" else tag[:2] + name if name else ""


def _stretches(table: Table, corpus: Corpus) -> tuple[Ints, Ints]:
    """The first word of each row, and the one after its last."""
    parts = table.frame["id"].str.extract(r"^(\d{1,9}):(\d{1,9})(?:-(\d{1,9}))?$")
    fix = "is not SENTENCE:WORD or SENTENCE:FIRST-LAST. Did a spreadsheet take it for a time?"
    table.check(parts[0].isna(), "id", fix)
    sentence, start, end = (
        one.to_numpy(int) for one in (parts[0], parts[1], parts[2].fillna(parts[1]))
    )
    sizes = np.concatenate([[0], np.diff(corpus.starts), [0]])
    outside = (start < 1) | (end < start) | (end > sizes[sentence.clip(max=len(sizes) - 1)])
    table.check(outside, "id", f"is not among the words of {corpus.name}.")
    return corpus.starts[sentence - 1] + start - 1, corpus.starts[sentence - 1] + end


def marked(words: Sequence[str], codes: Sequence[int], types: Sequence[str]) -> str:
    parts = []
    for word, code, following in zip(words, codes, [*codes, 0][1:], strict=True):
        ends = code and not (following and following % 2 == 0)
        parts.append("[" * (code % 2) + word + (f"]{types[(code - 1) // 2]}" if ends else ""))
    return " ".join(parts)


def as_tags(verdict: str, words: Sequence[str], types: Sequence[str] = ()) -> list[str] | None:
    """From marked words, a tag for each, O for all, or a type for the whole. None if it is none."""
    if (tags := _from_marks(verdict, words, types)) is not None:
        return tags
    fields = verdict.split()
    if len(fields) == len(words) and all(re.fullmatch(TAG, field) for field in fields):
        return fields
    if verdict.upper() == "O":
        return ["O"] * len(words)
    if len(fields) == 1 or verdict.casefold() in map(str.casefold, types):
        return [f"B-{verdict}", *[f"I-{verdict}"] * (len(words) - 1)]
    return [verdict] if len(words) == 1 and re.fullmatch(TAG, verdict) else None


def _from_marks(text: str, words: Sequence[str], types: Sequence[str]) -> list[str] | None:
    tags, opened = ["O"] * len(words), None
    # A type may hold spaces, so the known ones are tried first, from the longest.
    known = "".join(f"{re.escape(name)}(?!\\S)|" for name in sorted(types, key=len, reverse=True))
    closing = re.compile(rf"\]({known}\S+)", re.IGNORECASE)
    for place, word in enumerate(map(str.strip, words)):
        text = text.lstrip()
        if opened is None and text.startswith("[" + word):
            text, opened = text[1:], place
        if not text.startswith(word):
            return None
        text = text[len(word) :]
        if opened is not None and (found := closing.match(text)):
            tags[opened : place + 1] = [f"B-{found[1]}", *[f"I-{found[1]}"] * (place - opened)]
            text, opened = text[found.end() :], None
    return tags if opened is None and not text.strip() else None
