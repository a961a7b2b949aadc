"""A sentence a row, with a list of tokens and a list of tags: JSON Lines, or Hugging Face sets."""

from typing import Any

import numpy as np
import pandas as pd

from labelkin.errors import InputError
from labelkin.io import cells
from labelkin.io.formats.corpus import Asked, Corpus, Tags
from labelkin.io.table import Table
from labelkin.wording import count, quote

TOKENS = ("tokens", "words")
TAGS = ("label", "ner_tags", "tags", "ner", "labels")
SAMPLE = 100


def read(table: Table, asked: Asked) -> Corpus | None:
    """The table's sentences as tagged words, or None if it has no lists of tokens and of tags."""
    if asked.multi_label:  # a list of classes can look like a list of tags
        return None
    tokens, tags = (
        next(filter(None, map(table.find, names)), None)
        for names in (asked.text or TOKENS, [asked.label] if asked.label else TAGS)
    )
    if tokens is None or tags is None or not _are_aligned(table.frame[[tokens, tags]][:SAMPLE]):
        return None
    words, labels = (_lists(table.frame[column]) for column in (tokens, tags))
    sizes, tag_counts = (np.array(list(map(len, lists))) for lists in (words, labels))
    if (odd := np.flatnonzero(sizes != tag_counts)).size:
        raise InputError(
            f"{table.name}, row {table.frame.index[odd[0]]}: {count(sizes[odd[0]], 'token')} and "
            f"{count(tag_counts[odd[0]], 'tag')}. Give each token one tag."
        )
    flat_words, flat_tags = (
        cells.as_text(pd.Series([one for row in lists for one in row], dtype=object))
        for lists in (words, labels)
    )
    if flat_tags.str.fullmatch(r"-?\d+").all():
        raise InputError(
            f"{table.name}: the tags in {quote(tags)} are numbers, without their names. "
            "Write them as O, B-PER and so on, or save the set as Parquet, which keeps the names."
        )
    sentence, given = np.repeat(np.arange(len(table)), sizes), flat_tags.str.strip()
    starts = np.cumsum([0, *sizes])

    def retag(new: Tags) -> pd.DataFrame:
        after = table.frame[tags].to_numpy(object, copy=True)
        for row in np.unique(sentence[new != given.to_numpy(object)]):
            after[row] = cells.like(after[row], new[starts[row] : starts[row + 1]].tolist())
        return table.frame.reset_index(drop=True).assign(**{tags: after})

    documents, rows = asked.documents(table), table.frame.index.to_numpy()
    return Corpus(
        table.name,
        flat_words,
        given,
        sentence,
        documents[sentence],
        rows[sentence],
        retag,
        table,
    )


def _lists(column: pd.Series) -> list[list[Any]]:
    return [cells.parsed(cell) or [] for cell in column]


def _are_aligned(frame: pd.DataFrame) -> bool:
    """Whether most sentences of several words have as many tags."""
    sizes = [[len(cells.parsed(cell) or []) for cell in row] for row in frame.to_numpy(object)]
    fits = [tokens == tags for tokens, tags in sizes if tokens > 1]
    return 2 * sum(fits) > len(fits)
