"""The results of an audit of named entities. A finding is a word, and a suspect a whole entity."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints, Mask
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE
from labelkin.findings.tallies import Phrases
from labelkin.io import cells
from labelkin.io.formats.corpus import Corpus
from labelkin.tasks.cases import COUNTED_SHOWN, Cases, evidence
from labelkin.tasks.entities.reviews import Sentences, marked
from labelkin.tasks.entities.spans import regions
from labelkin.tasks.entities.suspects import (
    MISTAKES,
    Mentions,
    Suspect,
    explain,
    find_suspects,
    other_mentions,
    type_at_fault,
)
from labelkin.tasks.results import Results
from labelkin.wording import count

SHOWN_MENTIONS = 3  # of each tagging; the count in the reason opens more
SENTENCE_REACH, MENTION_REACH = 60, 6  # words on either side
NO_KIN = {"links": [], "linked": [], "attributes": [], "hidden": 0, "votes": []}


@dataclass(frozen=True)
class EntityResults(Results):
    """Results in which the items of `data` are the words, and its classes are IOB2 tags."""

    corpus: Corpus

    @cached_property
    def units(self) -> Sentences:
        return Sentences(self)

    @cached_property
    def cases(self) -> "EntityCases":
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
        """The flagged entities: the most suspect first, and those that a review settled last."""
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
        """The findings, with a column for the word, and suggestions in the file's own scheme."""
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


class EntityCases(Cases):
    """A suspect is a whole entity, and its most suspect word stands for it."""

    results: EntityResults

    @cached_property
    def items(self) -> Ints:
        return np.array([one.word for one in self.results.suspects], int)

    def facets(self) -> dict[str, list[list[str]]]:
        results, types = self.results, self.results.choices
        tags = results.data.labels.given, results.best
        return {
            "Type": [[types[type_at_fault(one, *tags)]] for one in results.suspects],
            "Mistake": [[one.mistake] for one in results.suspects],
        }

    def top(self, number: int) -> list[dict[str, Any]]:
        unverified = self.results.data.labels.unverified
        open_ = [one for one in self.results.suspects if unverified[one.word]]
        return [self._row(one) for one in open_[:number]]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        results = self.results
        for suspect in results.suspects:
            around = suspect.start, suspect.end
            sentence = results.corpus.starts[results.corpus.sentence[suspect.start] :][:2]
            near = (
                max(sentence[0], around[0] - SENTENCE_REACH),
                min(sentence[1], around[1] + SENTENCE_REACH),
            )
            yield self._row(suspect) | {
                "word_ids": results.ids.iloc[slice(*around)].tolist(),
                "sentence": " ".join(results.words[slice(*near)]),
                "passage": self.passage(*around, SENTENCE_REACH),
                **self._mentions(suspect),
                "given_tag": results.data.classes[results.data.labels.given[suspect.word]],
                "suggested_tag": results.data.classes[results.best[suspect.word]],
                "word": results.words[suspect.word],
                "candidates": results.names(results.detection.candidates[suspect.word]).tolist(),
                "evidence": evidence(results.detection, suspect.word, "tags"),
                "content": [],
                "folded": [],
                "kin": NO_KIN,
            }

    def _row(self, suspect: Suspect) -> dict[str, Any]:
        results = self.results
        start, end, word = suspect.start, suspect.end, suspect.word
        return {
            "id": results.name(start, end),
            "label": results.marked(results.data.labels.given, start, end),
            "score": round(float(results.findings.score[word]), 3),
            "flagged": bool(results.findings.flagged[word]),
            "suggested": results.marked(results.best, start, end),
            "confidence": round(float(np.nan_to_num(results.findings.confidence[word])), 3),
            "reason": results.reason(suspect),
            "kind": results.kinds[word],
            "mistake": suspect.mistake,
        }

    def passage(self, start: int, end: int, reach: int) -> list[str]:
        """What comes before, the words themselves, and what comes after. No entity is cut."""
        results = self.results
        corpus, given = results.corpus, results.data.labels.given
        first, last = corpus.starts[corpus.sentence[start] :][:2]
        cuts = np.append(np.unique(regions(given[first:last], given[first:last])) + first, last)
        left, start = cuts[np.searchsorted(cuts, [max(start - reach, first), start], "right") - 1]
        end, right = cuts[np.searchsorted(cuts, [end, min(end + reach, last)])]
        before, own, after = (
            results.marked(given, *part) for part in ((left, start), (start, end), (end, right))
        )
        return ["… " * int(left > first) + before, own, after + " …" * int(right < last)]

    def _mentions(self, suspect: Suspect) -> dict[str, Any]:
        """The very mentions that the reason counts, with the first few of each tagging."""
        results = self.results
        found = other_mentions(suspect, results.mentions, results.best, results.data.labels.given)

        def rows(among: Mask, most: int) -> list[tuple[str, str, str]]:
            places, tagged = found.places[among][:most].tolist(), found.tagged[among][:most]
            size = found.end - found.start
            texts = (" ".join(self.passage(at, at + size, MENTION_REACH)).strip() for at in places)
            return list(zip(results.ids.take(places), tagged, texts, strict=True))

        tally = Counter(found.tagged).most_common()
        tally.sort(key=lambda one: one[0] not in found.tagged[found.agree][:1])
        mentions = {
            "name": " ".join(results.words[found.start : found.end]),
            "scope": found.scope,
            "tally": tally,
            "rows": [
                row for name, _ in tally for row in rows(found.tagged == name, SHOWN_MENTIONS)
            ],
        }
        if not found.claim or not results.data.labels.unverified[suspect.word]:
            return {"mentions": mentions, "counts": []}
        sides = [found.agree, ~found.agree]
        counted = {
            "text": found.claim,
            "sizes": [int(side.sum()) for side in sides],
            "rows": [rows(side, COUNTED_SHOWN) for side in sides],
        }
        return {"mentions": mentions, "counts": [counted]}
