"""Verdicts on words (`12:3`) and on stretches of them (`12:3-5`)."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE, Labels
from labelkin.data.reviews import read_reviews as read_verdicts
from labelkin.data.structured.corpus import Corpus
from labelkin.data.structured.markup import as_tags
from labelkin.data.structured.schemes import TAG, can_follow
from labelkin.errors import Notes
from labelkin.io import cells
from labelkin.io.reading import TableLike
from labelkin.io.table import Table
from labelkin.wording import some

AS_LABELLED, AS_SUGGESTED = "as labelled", "as suggested"


def read_entity_reviews(source: TableLike, notes: Notes) -> Table:
    return read_verdicts(source, None, notes, _verdicts)


def _verdicts(table: Table, column: str) -> pd.Series:
    """A verdict that points to another cell of its row becomes that cell."""
    verdicts = said = table.text(column)
    for word, name in ((AS_LABELLED, "label"), (AS_SUGGESTED, "suggested")):
        if (pointing := said.str.lower() == word).any():
            other = table.require(name, f"The verdict '{word}' needs it.")
            verdicts = verdicts.mask(pointing, table.text(other))
    return verdicts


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
            tags = [_spelt(tag, types) for tag in as_tags(verdict, words[here]) or [""]]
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
