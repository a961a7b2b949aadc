"""A suspect entity in its sentence, beside the other mentions of the same words."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from labelkin.arrays import Ints, Mask
from labelkin.tasks.cases import COUNTED_SHOWN, Cases, evidence
from labelkin.tasks.entities.spans import regions
from labelkin.tasks.entities.suspects import Suspect, other_mentions, type_at_fault

if TYPE_CHECKING:
    from labelkin.tasks.entities.task import EntityResults

SHOWN_MENTIONS = 3  # of each tagging; the count in the reason opens more
SENTENCE_REACH, MENTION_REACH = 60, 6  # words on either side
NO_KIN = {"links": [], "linked": [], "attributes": [], "hidden": 0, "votes": []}


class EntityCases(Cases):
    """A suspect is a whole entity, and its most suspect word stands for it."""

    results: "EntityResults"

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
