"""Reviews of named entities.

A reviewer rules on a whole sentence. Random words would nearly all be O, and random entities would
never show one that was missed. A list of verdicts may also name one word (id `12:3`) or a stretch
of words (`12:3-5`). People read and type entities in brackets, as in `to [New York]LOC`.
"""

import re
from collections.abc import Sequence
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
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings, conclude
from labelkin.io import cells
from labelkin.io.formats.corpus import TAG, Corpus, can_follow
from labelkin.io.outputs import PathLike
from labelkin.io.table import Table
from labelkin.tasks.entities.spans import regions
from labelkin.tasks.units import Units, label_column, with_changes
from labelkin.wording import shorten, some

if TYPE_CHECKING:
    from labelkin.tasks.entities.results import EntityResults

AS_LABELLED, AS_SUGGESTED = "as labelled", "as suggested"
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
        """Each sentence's chance of a wrong tag, if its entities and words err independently."""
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
        """The cleaned tags in the file's scheme. Only a verdict or a suggestion mends a bad one."""
        corpus, words = self.results.corpus, self.results.data.labels
        before = corpus.scheme.write(words.given, corpus.first)
        after = corpus.scheme.write(self.cleaned_codes(apply_suggestions), corpus.first)
        touched = (after != before) | (words.verified != NONE) | apply_suggestions
        return np.where(touched, after, corpus.tags.to_numpy(object))

    def cleaned(self, apply_suggestions: bool) -> pd.DataFrame:
        """A table of sentences with its tags corrected, or for a CoNLL file a row for each word."""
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
        """Write the input back in its own format, and return the number of tags changed."""
        corpus, tags = self.results.corpus, self._tags(apply_suggestions)
        corpus.write(tags, path, inputs)
        return int((tags != corpus.tags.to_numpy(object)).sum())


def read_verdicts(table: Table, column: str) -> pd.Series:
    """The verdicts, with "as labelled" and "as suggested" replaced by that cell of their row."""
    verdicts = said = table.text(column)
    for word, name in ((AS_LABELLED, "label"), (AS_SUGGESTED, "suggested")):
        if (pointing := said.str.lower() == word).any():
            other = table.require(name, f"The verdict '{word}' needs it.")
            verdicts = verdicts.mask(pointing, table.text(other))
    return verdicts


def with_entity_reviews(given: Ints, tables: list[Table], corpus: Corpus) -> Labels:
    """Apply the verdicts so that the spans stay valid. Of two files on a word, the later wins."""
    scheme, first = corpus.scheme, corpus.first
    codes, words = given.copy(), corpus.words.tolist()
    reviewed, random, aside = np.zeros((3, len(given)), bool)
    types = {name.casefold(): name for name in scheme.types} | {name: name for name in scheme.types}
    for table in tables:
        starts, ends = _stretches(table, corpus)
        said, alone = np.full(len(given), "", object), np.zeros(len(given), bool)
        rows = zip(starts, ends, table.frame["label"], table.frame["random"], strict=True)
        for row, (start, end, verdict, at_random) in enumerate(rows):
            here, this = slice(start, end), np.arange(len(table)) == row
            reviewed[here], random[here] = True, random[here] | at_random
            aside[here] = verdict.lower() == NO_CLASS_FITS
            if aside[start]:
                continue
            tags = [
                _spelt(tag, types) for tag in as_tags(verdict, words[here], scheme.types) or [""]
            ]
            if "" in tags:
                table.refuse(
                    this,
                    "label",
                    f"is no verdict on {' '.join(words[here])[:60]!r}. Write '{AS_LABELLED}', "
                    f"'{AS_SUGGESTED}', O, a type ({some(scheme.types)}), or those words with "
                    f"each entity as [words]{scheme.types[0]}.",
                )
            if ((said[here] != "") & (said[here] != np.array(tags, object))).any():
                table.refuse(this, "id", "has two different verdicts. Keep one.")
            said[here], alone[here] = tags, re.fullmatch(TAG, verdict) is not None

        # A tag by itself is in the file's scheme, where it may join the entity beside it.
        spelt = np.where(alone, said, scheme.write(codes, first))
        codes = scheme.read(pd.Series(spelt, dtype=cells.TEXT), first)
        if (whole := np.flatnonzero((said != "") & ~alone)).size:
            opens = np.isin(whole, starts)
            codes[whole] = scheme.read(pd.Series(said[whole], dtype=cells.TEXT), opens)
            codes -= ~can_follow(np.roll(codes, 1), codes)
    reviewed |= codes != given  # where a verdict cut an entity short, the rest starts another
    verified = np.where(reviewed & ~aside, codes, NONE)
    return replace(
        Labels.unreviewed(given),
        verified=verified,
        reviewed=reviewed,
        random=random,
        set_aside=aside,
    )


def _spelt(tag: str, types: dict[str, str]) -> str:
    """The tag with its type in the known spelling, or blank if the type is unknown."""
    name = types.get(tag[2:]) or types.get(tag[2:].casefold())
    return tag if tag == "O" else tag[:2] + name if name else ""


def _stretches(table: Table, corpus: Corpus) -> tuple[Ints, Ints]:
    """The first word of each row, and the one after its last."""
    parts = table.frame["id"].str.extract(r"^(\d{1,9}):(\d{1,9})(?:-(\d{1,9}))?$")
    fix = "is not SENTENCE:WORD or SENTENCE:FIRST-LAST. Did a spreadsheet take it for a time?"
    table.check(parts[0].isna(), "id", fix)
    sentence, start, end = (
        one.to_numpy(int) for one in (parts[0], parts[1], parts[2].fillna(parts[1]))
    )
    sizes = np.concatenate([[0], np.diff(corpus.starts), [0]])
    outside = (start < 1) | (end < start) | (end > sizes[sentence.clip(max=len(sizes) - 1)])
    table.check(outside, "id", f"is not among the words of {corpus.name}.")
    return corpus.starts[sentence - 1] + start - 1, corpus.starts[sentence - 1] + end


def marked(words: Sequence[str], codes: Sequence[int], types: Sequence[str]) -> str:
    """Words with each entity in brackets.

    >>> marked(["to", "New", "York"], [0, 1, 2], ["LOC"])
    'to [New York]LOC'
    """
    parts = []
    for word, code, following in zip(words, codes, [*codes, 0][1:], strict=True):
        ends = code and not (following and following % 2 == 0)
        parts.append("[" * (code % 2) + word + (f"]{types[(code - 1) // 2]}" if ends else ""))
    return " ".join(parts)


def as_tags(verdict: str, words: Sequence[str], types: Sequence[str] = ()) -> list[str] | None:
    """A verdict as a tag for each word, or None if it cannot be read.

    It may be the words with their entities in brackets, a tag for each word, O for all of them, or
    one type for the whole stretch.
    """
    if (tags := _from_marks(verdict, words, types)) is not None:
        return tags
    fields = verdict.split()
    if len(fields) == len(words) and all(re.fullmatch(TAG, field) for field in fields):
        return fields
    if verdict.upper() == "O":
        return ["O"] * len(words)
    if len(fields) == 1 or verdict.casefold() in map(str.casefold, types):
        return [f"B-{verdict}", *[f"I-{verdict}"] * (len(words) - 1)]
    return [verdict] if len(words) == 1 and re.fullmatch(TAG, verdict) else None


def _from_marks(text: str, words: Sequence[str], types: Sequence[str]) -> list[str] | None:
    tags, opened = ["O"] * len(words), None
    # A type may hold spaces, so the known ones are tried first, from the longest.
    known = "".join(f"{re.escape(name)}(?!\\S)|" for name in sorted(types, key=len, reverse=True))
    closing = re.compile(rf"\]({known}\S+)", re.IGNORECASE)
    for place, word in enumerate(map(str.strip, words)):
        text = text.lstrip()
        if opened is None and text.startswith("[" + word):
            text, opened = text[1:], place
        if not text.startswith(word):
            return None
        text = text[len(word) :]
        if opened is not None and (found := closing.match(text)):
            tags[opened : place + 1] = [f"B-{found[1]}", *[f"I-{found[1]}"] * (place - opened)]
            text, opened = text[found.end() :], None
    return tags if opened is None and not text.strip() else None
