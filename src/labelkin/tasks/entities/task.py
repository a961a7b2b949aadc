"""An audit of named entities, and its results: a finding is a word, and a suspect an entity."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Encoded
from labelkin.errors import InputError
from labelkin.findings.tallies import Phrases
from labelkin.io import cells
from labelkin.io.formats.corpus import Corpus
from labelkin.io.writing import cleaned_suffixes
from labelkin.tasks.entities import spans
from labelkin.tasks.entities.cases import EntityCases
from labelkin.tasks.entities.encoding import encode_entities
from labelkin.tasks.entities.suspects import (
    MISTAKES,
    Mentions,
    Suspect,
    conclude_entities,
    explain,
    find_suspects,
    type_at_fault,
)
from labelkin.tasks.entities.units import Sentences
from labelkin.tasks.entities.verdicts import marked
from labelkin.tasks.results import Results
from labelkin.tasks.task import Task
from labelkin.wording import count


class Entities(Task):
    """The jury judges each word's tag, and spans.py joins its verdicts into whole entities."""

    title = "named entities"
    sheet_suffixes = (".xlsx", ".csv")

    @property
    def corpus(self) -> Corpus:
        assert self.data.corpus is not None
        return self.data.corpus

    @cached_property
    def encoding(self) -> Encoding:
        return encode_entities(self.corpus, self.data.sources, self.notes)

    @property
    def arrays(self) -> Encoded:
        return self.encoding.arrays

    def judge(self) -> Results:
        data, options, seed = self.data, self.options, self.options.settings.seed
        if options.settings.classifier is not None:
            raise InputError(
                "Named entities take no classifier. Give your tagger's output as probs."
            )
        judged, cut = spans.detect(self.arrays, options.settings), (options.top, options.precision)
        found = conclude_entities(self.corpus, self.arrays, judged, seed, *cut)
        origin = data.sources, self.encoding, data.folder, options.method, seed
        return EntityResults(*origin, *found, self.notes, self.corpus)

    @property
    def cleaned_suffixes(self) -> tuple[str, ...]:
        """A file of a word a line is written back as one."""
        table = self.corpus.table
        return self.corpus.suffixes if table is None else cleaned_suffixes(table)


@dataclass(frozen=True)
class EntityResults(Results):
    """The items of its `data` are the words, and the classes are IOB2 tags."""

    corpus: Corpus

    @cached_property
    def units(self) -> Sentences:
        return Sentences(self)

    @cached_property
    def cases(self) -> EntityCases:
        return EntityCases(self)

    @property
    def choices(self) -> list[str]:
        return self.corpus.scheme.types

    @cached_property
    def words(self) -> NDArray[np.object_]:
        return self.corpus.words.to_numpy(object)

    @cached_property
    def best(self) -> Ints:
        """The suggested tags; a word that was set aside keeps its own."""
        suggested = self.findings.suggested
        return np.where(suggested == NONE, self.data.labels.given, suggested)

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.corpus, self.data.labels.ruling)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The most suspect first, and those that a review has settled last."""
        return find_suspects(self.data.labels, self.findings, self.best)

    def name(self, start: int, end: int) -> str:
        """The id of some words: always a range, since a spreadsheet takes 12:30 for a time."""
        return f"{self.ids.iat[start]}-{self.corpus.place[end - 1] + 1}"

    def marked(self, codes: Ints, start: int, end: int) -> str:
        return marked(
            list(self.words[start:end]), codes[start:end].tolist(), self.corpus.scheme.types
        )

    def reason(self, suspect: Suspect) -> str:
        start, end, labels = suspect.start, suspect.end, self.data.labels
        if labels.set_aside[suspect.word]:
            return f"{NO_CLASS_FITS}, by a review"
        change = f"{suspect.mistake}: {self.marked(labels.given, start, end)}"
        if suspect.mistake == "ill-formed":
            return f"{change} breaks the rules of {self.corpus.scheme.name}"
        change += f" should be {self.marked(self.best, start, end)}"
        if labels.reviewed[suspect.word]:
            return f"{change}, by a review"
        why = explain(suspect, self.mentions, self.best, labels.given, self.detection)
        return f"{change}; {why}"

    def reasons(self, items: Ints) -> Phrases:
        return np.where(self.findings.flagged[items], self._reasons[items], "")

    @cached_property
    def _reasons(self) -> Phrases:
        reasons = np.full(len(self.data), "", object)
        for suspect in self.suspects:
            reasons[suspect.start : suspect.end] = self.reason(suspect)
        return reasons

    @cached_property
    def table(self) -> pd.DataFrame:
        """With the suggestions in the file's own scheme, and the word."""
        order, spelt = self.findings.order, self.corpus.scheme.write(self.best, self.corpus.first)
        spelt = np.where(self.findings.flagged, spelt, self.corpus.tags.to_numpy(object))
        return super().table.assign(
            suggested=pd.array(spelt[order], cells.TEXT), word=self.corpus.words.take(order).array
        )

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """Pairs of tags say little about whole entities, so `mistakes` takes their place."""
        return super().confusions.head(0)

    @cached_property
    def mistakes(self) -> dict[str, Any]:
        given, best = self.data.labels.given, self.best
        found = Counter((type_at_fault(one, given, best), one.mistake) for one in self.suspects)
        kinds = [
            name for name in MISTAKES if name != "ill-formed" or any(name in key for key in found)
        ]
        return {
            "title": "Flagged entities, by type",
            "meaning": f"The {len(self.suspects):,} flagged entities, each under the type that it "
            "was given. A missed one is under the type suggested.",
            "rows": [
                {"label": name} | {kind: found[code, kind] for kind in kinds}
                for code, name in enumerate(self.choices)
            ],
        }

    @property
    def remarks(self) -> list[str]:
        if not self.suspects:
            return []
        entities = count(len(self.suspects), "entity", "entities")
        return [f"A label is a word's tag; the flagged ones make up {entities}."]

    @property
    def used(self) -> dict[str, list[str]]:
        corpus, labels = self.corpus, self.data.labels
        tagged = [
            f"{count(len(labels.given), 'word')} in {corpus.scheme.name}",
            count(int((labels.given % 2).sum()), "entity", "entities"),
            count(len(self.choices), "type"),
        ]
        if labels.reviewed.any():
            tagged.append(f"{labels.reviewed.sum():,} words reviewed")
        model = [] if self.data.probs is None else ["your model's probabilities"]
        return {
            "labels": tagged,
            "content": ["the words", *model],
            "context": [
                count(int(corpus.first.sum()), "sentence"),
                count(len(np.unique(corpus.document)), "document"),
            ],
        }
