"""Tagged text as a table of items: a row for each word, with its tag for a label."""

from typing import Any

import pandas as pd

from labelkin.data.features import read_probs
from labelkin.data.reviews import followed, read_reviews, sentence_identities
from labelkin.data.roles import Roles
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes
from labelkin.io.formats.corpus import Corpus
from labelkin.io.table import Table

AS_LABELLED, AS_SUGGESTED = "as labelled", "as suggested"
OPTIONS = ("self", "items", "label", "probs", "reviewed")
TABLE_OPTIONS = ("text", "group", "id", "worksheet")


def read_sources(
    corpus: Corpus, options: dict[str, Any], reviewed: list[Any], notes: Notes
) -> Sources:
    """`options` are all the arguments of `Dataset`, so that those without a use are refused."""
    known = OPTIONS if corpus.table is None else OPTIONS + TABLE_OPTIONS
    for name, value in options.items():
        if name not in known and value is not None and value is not False:
            raise InputError(
                f"{corpus.name} holds named entities, which take no --{name.replace('_', '-')}."
            )
    ids, probs = corpus.ids, options["probs"]
    frame = pd.DataFrame({"id": ids, "word": corpus.words, "label": corpus.tags})
    reviews = [read_reviews(source, None, notes, _verdicts) for source in reviewed]
    return Sources(
        Table(corpus.name, frame.set_axis(corpus.line)),
        Roles(id="id", label="label", text=["word"]),
        ids,
        probs=None if probs is None else read_probs(probs, ids, None, notes),
        reviews=followed(reviews, sentence_identities(corpus), None, notes) if reviews else [],
    )


def _verdicts(table: Table, column: str) -> pd.Series:
    """The verdicts, with "as labelled" and "as suggested" replaced by that cell of their row."""
    verdicts = said = table.text(column)
    for word, name in ((AS_LABELLED, "label"), (AS_SUGGESTED, "suggested")):
        if (pointing := said.str.lower() == word).any():
            other = table.require(name, f"The verdict '{word}' needs it.")
            verdicts = verdicts.mask(pointing, table.text(other))
    return verdicts
