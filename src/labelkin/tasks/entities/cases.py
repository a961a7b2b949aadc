"""A suspect entity in its sentence, beside the other mentions of the same words."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from labelkin.arrays import Ints
from labelkin.tasks.cases import Cases, evidence
from labelkin.tasks.entities.spans import regions
from labelkin.tasks.entities.suspects import Suspect, subject

if TYPE_CHECKING:
    from labelkin.tasks.entities.task import EntityResults

SHOWN_MENTIONS = 5
SENTENCE_REACH, MENTION_REACH = 60, 6  # words on either side
NO_KIN = {"links": [], "linked": [], "attributes": [], "hidden": 0, "votes": []}


class EntityCases(Cases):
    """A suspect is a whole entity, and its most suspect word stands for it."""

    results: "EntityResults"

    @cached_property
    def items(self) -> Ints:
        return np.array([one.word for one in self.results.suspects], int)

    @property
    def groups(self) -> list[str]:
        return [one.mistake for one in self.results.suspects]

    def top(self, number: int) -> list[dict[str, Any]]:
        unverified = self.results.data.labels.unverified
        open_ = [one for one in self.results.suspects if unverified[one.word]]
        return [self._row(one) for one in open_[:number]]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        results = self.results
        for suspect in results.suspects:
            yield self._row(suspect) | {
                "passage": self.passage(suspect.start, suspect.end, SENTENCE_REACH),
                "mentions": self.other_mentions(suspect),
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

    def other_mentions(self, suspect: Suspect) -> dict[str, Any]:
        results = self.results
        start, end = subject(suspect, results.data.labels.given, results.best)
        places, tagged = results.mentions.of(start, end)
        return {
            "name": " ".join(results.words[start:end]),
            "tally": Counter(tagged).most_common(),
            "nearest": [
                {
                    "id": results.ids.iat[place],
                    "passage": self.passage(place, place + end - start, MENTION_REACH),
                }
                for place in places[:SHOWN_MENTIONS].tolist()
            ],
        }
