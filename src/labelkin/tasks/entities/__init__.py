"""Named entities. The words are the items, and their classes are IOB2 tags.

The jury judges each word's tag, spans.py joins its verdicts into whole entities, and suspects.py
flags and explains those. A reviewer rules on whole sentences (reviews.py).
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, shares
from labelkin.data import deliveries
from labelkin.data.arguments import Arguments
from labelkin.data.classes import Classes
from labelkin.data.columns import ContentColumns
from labelkin.data.content import ContentEncoder
from labelkin.data.encode import Encoding
from labelkin.data.encoded import Encoded, Words
from labelkin.data.features import encode_probs, note_in_sample, read_probs
from labelkin.data.reviews import followed, read_reviews, sentence_identities
from labelkin.data.roles import Roles, names
from labelkin.data.sources import Sources
from labelkin.detect.detection import Settings
from labelkin.errors import InputError, Notes
from labelkin.io.formats.corpus import TAG, Asked, Corpus
from labelkin.io.reading import read_corpus
from labelkin.io.table import Table
from labelkin.io.writing import cleaned_suffixes
from labelkin.tasks.entities import spans
from labelkin.tasks.entities.results import EntityResults
from labelkin.tasks.entities.reviews import read_verdicts, with_entity_reviews
from labelkin.tasks.entities.suspects import conclude_entities
from labelkin.tasks.results import Results
from labelkin.tasks.task import Judgement, Options, Task
from labelkin.wording import count, did_you_mean, quote, some

# The keywords of `Dataset` that apply to any tagged text, and those that apply to a table of it.
OPTIONS = ("items", "task", "label", "probs", "reviewed")
TABLE_OPTIONS = ("text", "group", "id", "worksheet")


@dataclass(frozen=True)
class Tagged(Sources):
    """Tagged text as a table of items: a row for each word, with its tag for a label."""

    corpus: Corpus = field(kw_only=True)


def tagged(corpus: Corpus) -> Tagged:
    frame = pd.DataFrame({"id": corpus.ids, "word": corpus.words, "label": corpus.tags})
    roles = Roles(id="id", label="label", text=["word"])
    return Tagged(Table(corpus.name, frame.set_axis(corpus.line)), roles, corpus.ids, corpus=corpus)


class Entities(Task):
    """Spans of words that each have a type, from a CoNLL file or from a table of texts."""

    name = "entities"
    title = "named entities"
    is_tabular = False
    sheet_suffixes = (".xlsx", ".csv")

    @property
    def in_projects(self) -> Task:
        from labelkin.tasks.entities.project import SentenceTask  # which builds on this module

        return SentenceTask()

    def recognise(self, given: Arguments) -> Sources | None:
        if (corpus := _read_corpus(given)) is None:
            return None
        known = OPTIONS if corpus.table is None else OPTIONS + TABLE_OPTIONS
        for name, value in given.options.items():
            if name not in known and value is not None and value is not False:
                raise InputError(
                    f"{corpus.name} holds named entities, which take no --{name.replace('_', '-')}."
                )
        if given["probs"] is None:
            return tagged(corpus)
        return replace(
            tagged(corpus), probs=read_probs(given["probs"], corpus.ids, None, given.notes)
        )

    def read(self, given: Arguments) -> Sources:
        """Tagged text, or else a table of untagged texts, with which a project can start."""
        return self.recognise(given) or super().read(given)

    def with_reviews(
        self, sources: Sources, files: list[Any], id: str | None, known: list[str], notes: Notes
    ) -> Sources:
        tables = [read_reviews(one, None, notes, read_verdicts) for one in files]
        sentences = sentence_identities(_corpus(sources))
        return replace(sources, reviews=followed(tables, sentences, None, notes))

    def rows(self, given: Arguments, sources: Sources) -> pd.Index:
        return pd.RangeIndex(len(sources.ids))

    def cleaned_suffixes(self, sources: Sources) -> tuple[str, ...]:
        corpus = _corpus(sources)
        return corpus.suffixes if corpus.table is None else cleaned_suffixes(corpus.table)

    def encode(self, sources: Sources, notes: Notes) -> Encoding:
        if not (types := _corpus(sources).scheme.types):
            raise InputError(f"{sources.items.name} has no entities to learn from: every tag is O.")
        encoding = encode_entities(sources, notes)
        sizes = np.bincount(encoding.arrays.labels.given, minlength=2 * len(types) + 1)[1::2]
        common = [name for name, size in zip(types, sizes, strict=True) if size > 2]
        for name, size in zip(types, sizes.tolist(), strict=True):
            if size <= 2:
                few = count(size, "entity", "entities")
                notes.add(f"The type {quote(name)} has only {few}.{did_you_mean(name, common)}")
        return encoding

    def encode_delivery(
        self, new: Sources, old: Sources, known: Encoding, notes: Notes
    ) -> deliveries.Delivered:
        deliveries.check_alike(old, new)
        corpora = replace(_corpus(new), more_types=tuple(_corpus(old).scheme.types)), _corpus(old)
        assert isinstance(new, Tagged)
        new = replace(new, corpus=corpora[0])
        encoding = encode_entities(new, notes)
        before = deliveries.recoded(known.arrays, encoding.classes)
        both = deliveries.stacked_labels(encoding.arrays, before)
        return deliveries.Delivered(new, encoding, replace(both, structure=_words(*corpora)))

    def judge(self, data: Encoded, settings: Settings) -> Judgement:
        if settings.classifier is not None:
            raise InputError(
                "Named entities take no classifier. Give your tagger's output as probs."
            )
        found = spans.detect(data, settings)
        return Judgement(found.detection, data.classes, found.instead)

    def results(
        self, found: Judgement, sources: Sources, encoding: Encoding, options: Options
    ) -> Results:
        corpus, data = _corpus(sources), encoding.arrays
        judged = spans.Spans(found.detection, found.details[: len(data)])
        seed = options.settings.seed
        concluded = conclude_entities(corpus, data, judged, seed, options.top, options.precision)
        return EntityResults(sources, encoding, seed, *concluded, corpus)


def _corpus(sources: Sources) -> Corpus:
    if not isinstance(sources, Tagged):
        raise InputError(
            f"{sources.items.name} holds no named entities. Those are a CoNLL file, or a table "
            "with lists of tokens and tags, or with texts and the entities' offsets."
        )
    return sources.corpus


def _read_corpus(given: Arguments) -> Corpus | None:
    asked = Asked(given.label, given.texts, names(given["group"]), given["multi_label"])
    return read_corpus(given.held.items, lambda: given.table, asked, given.notes)


def encode_entities(sources: Sources, notes: Notes) -> Encoding:
    """The words with their tags, the reviews and any probabilities."""
    corpus, scheme = _corpus(sources), _corpus(sources).scheme
    given = scheme.read(corpus.tags, corpus.first)
    probs = None if sources.probs is None else _probs(sources.probs, corpus)
    if probs is not None:
        note_in_sample(probs.argmax(axis=1) == given, notes)
    labels = with_entity_reviews(given, sources.reviews, corpus)
    arrays = Encoded(scheme.tags, labels, probs=probs, structure=_words(corpus))
    return Encoding(arrays, Classes.named(scheme.tags), ContentEncoder(ContentColumns()))


def _words(*corpora: Corpus) -> Words:
    """The words of these texts, one after another. No sentence or document is in two of them."""

    def numbered_on(numbers: list[Ints]) -> Ints:
        starts = np.cumsum([0, *(one.max() + 1 for one in numbers[:-1])])
        return np.concatenate([one + start for one, start in zip(numbers, starts, strict=True)])

    form, vocabulary = pd.factorize(pd.concat([one.words for one in corpora]))
    sentence = numbered_on([one.sentence for one in corpora])
    return Words(form, list(vocabulary), sentence, numbered_on([one.document for one in corpora]))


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
