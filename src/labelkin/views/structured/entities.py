"""The results of an audit of named entities: a row a word, and a suspect a whole entity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE
from labelkin.data.structured.corpus import Corpus
from labelkin.data.structured.markup import marked
from labelkin.findings import rates
from labelkin.findings.cases import Phrases
from labelkin.findings.next_step import NextStep
from labelkin.findings.structured import entities, sentences
from labelkin.findings.structured.entities import MISTAKES, Mentions, Suspect
from labelkin.io import cells
from labelkin.views.structured.base import StructuredResults
from labelkin.views.summary import SUSPECTS, headline
from labelkin.wording import count


@dataclass(frozen=True)
class EntityResults(StructuredResults):
    """Its `data` has the words for its items, and IOB2 tags for its classes."""

    corpus: Corpus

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
        return entities.suspects(self.data.labels, self.findings, self.best)

    def name(self, start: int, end: int) -> str:
        """Always a range, since a spreadsheet takes 12:30 for a time."""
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
        why = entities.explain(suspect, self.mentions, self.best, labels.given, self.detection)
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

    def rates_of(self, group: Ints, groups: int) -> rates.Rates:
        judged = self.data.labels, self.detection, self.findings
        return sentences.error_rates(self.corpus, *judged, group, groups)

    @cached_property
    def open_suspects(self) -> list[Suspect]:
        return [one for one in self.suspects if self.data.labels.unverified[one.word]]

    @cached_property
    def next_step(self) -> NextStep:
        return sentences.next_step(self.corpus, self.data.labels, self.findings, self.open_suspects)

    def row(self, suspect: Suspect) -> dict[str, Any]:
        start, end, word = suspect.start, suspect.end, suspect.word
        return {
            "id": self.name(start, end),
            "label": self.marked(self.data.labels.given, start, end),
            "score": round(float(self.findings.score[word]), 3),
            "flagged": bool(self.findings.flagged[word]),
            "suggested": self.marked(self.best, start, end),
            "confidence": round(float(np.nan_to_num(self.findings.confidence[word])), 3),
            "reason": self._reasons[word],
            "kind": self.kinds[word],
            "mistake": suspect.mistake,
        }

    def particulars(self) -> dict[str, Any]:
        corpus, given = self.corpus, self.data.labels.given
        types, found = corpus.scheme.types, entities.by_type(self.suspects, given, self.best)
        kinds = [
            name for name in MISTAKES if name != "ill-formed" or any(name in key for key in found)
        ]
        rows = [
            {"label": name} | {kind: found[code, kind] for kind in kinds}
            for code, name in enumerate(types)
        ]
        first, *rest = headline(self)
        stretches = count(len(self.suspects), "entity", "entities")
        about = f"A label is a word's tag; the flagged ones make up {stretches}."
        used = {
            "labels": [
                f"{count(len(given), 'word')} in {corpus.scheme.name}",
                count(int((given % 2).sum()), "entity", "entities"),
                count(len(types), "type"),
                *[f"{self.data.labels.reviewed.sum():,} words reviewed"]
                * bool(self.sources.reviews),
            ],
            "content": [
                "the words",
                *["your model's probabilities"] * (self.data.probs is not None),
            ],
            "context": [
                count(int(corpus.first.sum()), "sentence"),
                count(len(np.unique(corpus.document)), "document"),
            ],
        }
        return {
            "headline": [first, *[about] * bool(self.suspects), *rest],
            "used": used,
            "suspects": [self.row(one) for one in self.open_suspects[:SUSPECTS]],
            "confusions": [],
            "mistakes": {
                "title": "Flagged entities, by type",
                "meaning": "Under the type given; a missed entity is under the type suggested.",
                "rows": rows,
            },
        }
