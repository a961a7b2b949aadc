"""Reviews of entities: a reviewer rules on every word of a sentence.

Random words would nearly all be O, and random entities would never show one that was missed.
"""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints, Mask, Sparse, one_hot
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.data.keys import Identities
from labelkin.data.reviews import sentence_identities
from labelkin.data.tagged import AS_LABELLED, AS_SUGGESTED
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings, conclude
from labelkin.io import cells
from labelkin.io.outputs import PathLike
from labelkin.tasks.entities.spans import regions
from labelkin.tasks.units import Units, label_column, with_changes
from labelkin.wording import shorten

if TYPE_CHECKING:
    from labelkin.tasks.entities.task import EntityResults

AS_GIVEN, OTHERWISE = 0, 1  # the two classes of a sentence: its tags stand, or some do not


class Sentences(Units):
    """A unit is a sentence. It counts as reviewed only once every word of it has a verdict."""

    results: "EntityResults"
    noun = "sentence"
    free = True

    def _any(self, words: Mask) -> Mask:
        """Which sentences hold one of these words."""
        return (
            np.bincount(self.results.corpus.sentence, words, len(self.results.corpus.starts) - 1)
            > 0
        )

    @cached_property
    def labels(self) -> Labels:
        words = self.results.data.labels
        worded = self._any(words.given != NONE)  # a table may have rows without tokens
        reviewed, aside = worded & ~self._any(words.unverified), self._any(words.set_aside)
        verdict = np.where(self._any(words.overruled), OTHERWISE, AS_GIVEN)
        return replace(
            Labels.unreviewed(np.where(worded, AS_GIVEN, NONE)),
            verified=np.where(reviewed & ~aside, verdict, NONE),
            reviewed=reviewed,
            random=reviewed & self._any(words.random),
            set_aside=reviewed & aside,
        )

    @cached_property
    def detection(self) -> Detection:
        """A sentence is right if all its entities and other words are, taken as independent."""
        results, words = self.results, self.results.data.labels
        first = np.unique(regions(words.given, results.best))
        doubt = np.maximum.reduceat(results.findings.score * words.unverified, first)
        right = np.ones(len(self))
        np.multiply.at(right, results.corpus.sentence[first], 1 - doubt)
        ahead = (right < 0.5)[:, None]
        return Detection(
            score=1 - right,
            flagged=self._any(results.findings.flagged),
            candidates=np.where(ahead, [OTHERWISE, AS_GIVEN], [AS_GIVEN, OTHERWISE]),
            chances=np.sort(np.column_stack([right, 1 - right]))[:, ::-1],
            weak=results.detection.weak,
        )

    @cached_property
    def findings(self) -> Findings:
        sentences = Encoded([AS_LABELLED, AS_SUGGESTED], self.labels)
        return conclude(sentences, self.detection, self.results.seed)

    @property
    def ids(self) -> pd.Series:
        return self.identities.ids

    @property
    def choices(self) -> list[str]:
        return [AS_LABELLED, AS_SUGGESTED]

    def rows(self, units: Ints) -> pd.DataFrame:
        """The label and the suggestion are the whole sentence, with its entities in brackets."""
        results, labels, starts = self.results, self.labels, self.results.corpus.starts
        spans = list(zip(starts[units].tolist(), starts[units + 1].tolist(), strict=True))
        reasons = (dict.fromkeys(results.reasons(np.arange(*span))) for span in spans)
        ruled = [labels.set_aside[units], labels.reviewed[units]]
        columns = {
            "id": self.ids.take(units).array,
            "label": [results.marked(results.data.labels.given, *span) for span in spans],
            "suggested": [results.marked(results.best, *span) for span in spans],
            "verdict": np.select(ruled, [NO_CLASS_FITS, AS_SUGGESTED], ""),
            "score": self.findings.score[units].round(3),
            "reason": ["\n".join(filter(None, own)) for own in reasons],
        }
        return pd.DataFrame(columns)

    def content(self, units: Ints, width: int) -> pd.DataFrame:
        """The plain words, which show neither the label nor the suggestion."""
        words, starts = self.results.words, self.results.corpus.starts
        texts = [shorten(" ".join(words[starts[one] : starts[one + 1]]), width) for one in units]
        return pd.DataFrame({"sentence": pd.array(texts, cells.TEXT)})

    def find(self, ids: pd.Series) -> Ints:
        numbers = ids.str.extract(r"^(\d{1,9}):")[0].fillna("0").to_numpy(int)
        return np.where(numbers <= len(self), numbers - 1, NONE)

    @cached_property
    def identities(self) -> Identities:
        return sentence_identities(self.results.corpus)

    @cached_property
    def label_text(self) -> pd.Series:
        results, spans = self.results, pairwise(self.results.corpus.starts.tolist())
        marked = [results.marked(results.data.labels.given, *span) for span in spans]
        return pd.Series(marked, dtype=cells.TEXT)

    @cached_property
    def trusted(self) -> Mask:
        return np.zeros(len(self), bool)

    @cached_property
    def corrected(self) -> Mask:
        return np.zeros(len(self), bool)

    def summed(self, values: Sparse) -> Sparse:
        return Sparse(one_hot(self.results.corpus.sentence, len(self)).T @ values)

    @cached_property
    def repaired(self) -> Mask:
        return self._any(self._tags(True) != self._tags(False))

    def cleaned_codes(self, apply_suggestions: bool) -> Ints:
        """A suggestion is applied whole if any of its words is repaired, so spans stay valid."""
        results, words = self.results, self.results.data.labels
        region = regions(words.ruling, results.best)
        repaired = results.detection.repaired(words) != words.standing
        applied = (np.bincount(region, repaired)[region] > 0) & apply_suggestions
        return np.where(applied, results.best, words.ruling)

    def _tags(self, apply_suggestions: bool) -> NDArray[np.object_]:
        """An ill-formed tag stays as it is, unless it was reviewed or suggestions are applied."""
        corpus, words = self.results.corpus, self.results.data.labels
        before = corpus.scheme.write(words.given, corpus.first)
        after = corpus.scheme.write(self.cleaned_codes(apply_suggestions), corpus.first)
        touched = (after != before) | (words.verified != NONE) | apply_suggestions
        return np.where(touched, after, corpus.tags.to_numpy(object))

    def cleaned(self, apply_suggestions: bool) -> pd.DataFrame:
        """A table of sentences as it came; of a CoNLL file, a row a word."""
        corpus, tags = self.results.corpus, self._tags(apply_suggestions)
        changed = tags != corpus.tags.to_numpy(object)
        if corpus.table is None:
            frame, column, before = label_column(self.results)
            by_review = self._tags(False) == tags
            why = np.select([~changed, by_review], ["", "reviewed"], "suggested")
            return with_changes(frame, column, before, pd.Series(tags, dtype=cells.TEXT), why)
        retagged = corpus.retag(tags)
        assert isinstance(retagged, pd.DataFrame)
        return retagged

    def write_cleaned(self, path: PathLike, apply_suggestions: bool, inputs: list[Path]) -> int:
        """Returns the number of tags changed."""
        corpus, tags = self.results.corpus, self._tags(apply_suggestions)
        corpus.write(tags, path, inputs)
        return int((tags != corpus.tags.to_numpy(object)).sum())
