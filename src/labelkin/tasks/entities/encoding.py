"""Tagged text as arrays: the words are the items, and their classes are IOB2 tags."""

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, shares
from labelkin.data.classes import Classes
from labelkin.data.columns import ContentColumns
from labelkin.data.content import ContentEncoder
from labelkin.data.encode import Encoding
from labelkin.data.encoded import Encoded, Words
from labelkin.data.features import encode_probs, note_in_sample
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes
from labelkin.io.formats.corpus import TAG, Corpus
from labelkin.io.table import Table
from labelkin.tasks.entities.verdicts import with_entity_reviews
from labelkin.wording import count, did_you_mean, quote, some


def encode_entities(corpus: Corpus, sources: Sources, notes: Notes) -> Encoding:
    """The words with their tags, the reviews and any probabilities. Rare types get a note."""
    scheme = corpus.scheme
    given = scheme.read(corpus.tags, corpus.first)
    sizes = np.bincount(given, minlength=len(scheme.tags))[1::2]
    common = [name for name, size in zip(scheme.types, sizes, strict=True) if size > 2]
    for name, size in zip(scheme.types, sizes.tolist(), strict=True):
        if size <= 2:
            few = count(size, "entity", "entities")
            notes.add(f"The type {quote(name)} has only {few}.{did_you_mean(name, common)}")
    probs = None if sources.probs is None else _probs(sources.probs, corpus)
    if probs is not None:
        note_in_sample(probs.argmax(axis=1) == given, notes)
    form, vocabulary = pd.factorize(corpus.words)
    arrays = Encoded(
        scheme.tags,
        with_entity_reviews(given, sources.reviews, corpus),
        probs=probs,
        structure=Words(form, list(vocabulary), corpus.sentence, corpus.document),
    )
    return Encoding(arrays, Classes.named(scheme.tags), ContentEncoder(ContentColumns()))


def _probs(table: Table, corpus: Corpus) -> Floats:
    """The user's probabilities of tags in any scheme, as probabilities of IOB2 tags.

    Where entities begin with I, as in IOB1, that column is shared equally between B and I.
    """
    columns, scheme = pd.Series(table.columns[1:]), corpus.scheme
    if (odd := columns[~columns.str.fullmatch(TAG)]).size:
        raise InputError(f"{table.name}: the column {quote(odd.iloc[0])} is no tag.")
    if missing := sorted({"", *scheme.types} - set(columns.str[2:])):
        raise InputError(f"{table.name} has no column for {some(one or 'O' for one in missing)}.")
    mapping = np.zeros((len(columns), len(scheme.tags)), np.float32)
    for place, tag in enumerate(columns):
        if tag == "O":
            mapping[place, 0] = 1
        elif tag[2:] in scheme.types:
            begin = 2 * scheme.types.index(tag[2:]) + 1
            both = tag[0] == "I" and (scheme.name == "IOB1" or f"B{tag[1:]}" not in set(columns))
            mapping[place, begin : begin + 2] = [both or tag[0] in "BSU", tag[0] in "IEL"]
    return np.asarray(
        encode_probs(table, corpus.ids, Classes.named(list(columns))) @ shares(mapping)
    )
