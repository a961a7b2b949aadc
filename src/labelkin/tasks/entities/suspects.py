"""Flag whole entities, say how each is wrong, and find the other mentions of its words."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints, Mask
from labelkin.data.encoded import Encoded, Labels
from labelkin.detect import cut
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings, conclude
from labelkin.io.formats.corpus import Corpus, is_inside, type_of
from labelkin.tasks.entities.spans import Spans, regions
from labelkin.wording import count, quote

MISTAKES = ("missed", "wrongly typed", "wrongly bounded", "no entity", "ill-formed")


@dataclass(frozen=True)
class Suspect:
    """The words from `start` up to `end`, of which `word` is the most suspect."""

    start: int
    end: int
    word: int
    mistake: str


def conclude_entities(
    corpus: Corpus, data: Encoded, spans: Spans, seed: int, top: int | None, precision: float | None
) -> tuple[Detection, Findings]:
    """Flag the words whose tags should change, and suggest new tags.

    All the words of one change get their mean score and are flagged together, so that the
    suggestions form valid spans. A tag that breaks the file's scheme is wrong for certain.
    """
    labels, detection, scheme = data.labels, spans.detection, corpus.scheme
    standing = labels.ruling
    assert detection.chances is not None
    region, changed = regions(standing, spans.instead), spans.instead != standing
    mean = np.bincount(region, changed * detection.score) / np.bincount(region, changed).clip(1)
    score = np.where(changed, mean[region], detection.score)
    flagged = cut.flags(score, labels.unverified & (not detection.weak))
    if top is not None or precision is not None:
        ranked = replace(detection, score=score * changed)
        flagged = conclude(data, ranked, seed, top, precision).flagged
    accepted = np.bincount(region, flagged & changed)[region] > 0
    suggested = np.where(accepted, spans.instead, standing)

    # In BIOES and IOB1, a change also respells the word beside it.
    written = corpus.tags.to_numpy(object)
    respelt = (scheme.write(suggested, corpus.first) != written) & labels.unverified
    ill_formed = scheme.write(standing, corpus.first) != written
    near = np.maximum(*(np.roll(score * accepted * changed, step) for step in (-1, 1)))
    score = np.where(respelt & (suggested == standing), np.maximum(near, ill_formed), score)
    detection = replace(detection, score=score, flagged=respelt)
    findings = conclude(data, detection, seed)
    chance = (spans.detection.chances * (detection.candidates == suggested[:, None])).sum(axis=1)
    confidence = np.where(labels.unverified, chance, findings.confidence)
    return detection, replace(findings, suggested=suggested, confidence=confidence)


@dataclass(frozen=True)
class Mentions:
    """The other places where the same words stand, in any case, and how they are tagged there."""

    corpus: Corpus
    codes: Ints

    def of(self, start: int, end: int) -> tuple[Ints, NDArray[np.object_]]:
        """The first word of each other mention of these words, and how it is tagged there."""
        folded, order, bounds = self._index
        words, size = folded[start:end], end - start
        rarest = int((bounds[words + 1] - bounds[words]).argmin())
        found = order[bounds[words[rarest]] : bounds[words[rarest] + 1]] - rarest
        found = found[(found != start) & (found >= 0) & (found + size <= len(folded))]
        span = found[:, None] + np.arange(size)
        span = span[
            (folded[span] == words).all(axis=1) & ~self.corpus.first[span[:, 1:]].any(axis=1)
        ]
        span = span[np.argsort(np.abs(span[:, 0] - start), kind="stable")]
        codes, after = self.codes[span], self.codes[(span[:, -1] + 1) % len(folded)]
        whole = (codes[:, 0] % 2 == 1) & is_inside(codes[:, 1:]).all(axis=1) & ~is_inside(after)
        names = np.array([*self.corpus.scheme.types, "otherwise bounded", "no entity"], object)
        return span[:, 0], names[np.where(whole, type_of(codes[:, 0]), -1 - codes.any(axis=1))]

    @cached_property
    def _index(self) -> tuple[Ints, Ints, Ints]:
        folded = pd.factorize(self.corpus.words.str.lower())[0]
        return folded, np.argsort(folded, kind="stable"), np.append(0, np.bincount(folded).cumsum())


def entities(codes: Ints) -> list[tuple[int, int, int]]:
    """The entities in some tags: each one's first word, the word after its last, and its type."""
    ends = np.flatnonzero((codes > 0) & ~np.append(is_inside(codes[1:]), False)) + 1
    starts = np.flatnonzero(codes % 2 == 1)
    return list(zip(starts.tolist(), ends.tolist(), type_of(codes[starts]).tolist(), strict=True))


def mistake(given: Ints, true: Ints) -> str:
    """Which of `MISTAKES` a stretch holds."""
    before, after = entities(given), entities(true)
    if before == after:
        return "ill-formed"
    if not before or not after:
        return "no entity" if before else "missed"
    same_bounds = [one[:2] for one in before] == [one[:2] for one in after]
    return "wrongly typed" if same_bounds else "wrongly bounded"


def find_suspects(labels: Labels, findings: Findings, best: Ints) -> list[Suspect]:
    """Each region with a flagged word: the most suspect first, and the settled ones last."""
    region = regions(labels.given, best)
    flagged = findings.order[findings.flagged[findings.order]]
    flagged = flagged[labels.reviewed[flagged].argsort(kind="stable")]
    words = flagged[np.sort(np.unique(region[flagged], return_index=True)[1])]
    ends = np.searchsorted(region, region[words], side="right")
    return [
        Suspect(start, end, word, mistake(labels.given[start:end], best[start:end]))
        for start, end, word in zip(
            region[words].tolist(), ends.tolist(), words.tolist(), strict=True
        )
    ]


def type_at_fault(suspect: Suspect, given: Ints, best: Ints) -> int:
    """The type that the suspect was given or, for a missed entity, the one suggested."""
    codes = np.append(given[suspect.start : suspect.end], best[suspect.start : suspect.end])
    return int(type_of(codes[codes > 0])[0]) if codes.any() else 0


def subject(suspect: Suspect, given: Ints, best: Ints) -> tuple[int, int]:
    """The words whose other mentions matter: the longest entity suggested, or else given."""
    here = slice(suspect.start, suspect.end)
    found = entities(best[here]) or entities(given[here]) or [(0, 1, 0)]
    start, end, _ = max(found, key=lambda one: one[1] - one[0])
    return suspect.start + start, suspect.start + end


@dataclass(frozen=True)
class OtherMentions:
    """The other mentions of a suspect's words from `start` up to `end`, the nearest first.

    Attributes:
        places: The first word of each mention.
        tagged: How each is tagged: a type, "no entity" or "otherwise bounded".
        agree: Which are tagged as the suggestion would tag the suspect.
        scope: " in the document" if only those are listed, and otherwise blank.
        claim: Their count in words, if they favour the suggestion; otherwise blank.
    """

    start: int
    end: int
    places: Ints
    tagged: NDArray[np.object_]
    agree: Mask
    scope: str = ""
    claim: str = ""


def other_mentions(suspect: Suspect, mentions: Mentions, best: Ints, given: Ints) -> OtherMentions:
    """The mentions in the suspect's document if those favour the suggestion, or else all."""
    start, end = subject(suspect, given, best)
    corpus, (places, tagged) = mentions.corpus, mentions.of(start, end)
    wanted, own = (_tagging(corpus, codes[start]) for codes in (best, given))
    if suspect.mistake == "wrongly bounded":
        own = "otherwise bounded"
    near = corpus.document[places] == corpus.document[start]
    scopes = [(near, " in the document")] if not near.all() else []
    for among, scope in (*scopes, (np.ones(len(places), bool), "")):
        agree = tagged[among] == wanted
        if agree.sum() > (tagged[among] == own).sum():
            total, verb = count(len(agree), "other mention"), "is" if agree.sum() == 1 else "are"
            claim = f"{agree.sum():,} of {total}{scope} {verb} {wanted}"
            return OtherMentions(start, end, places[among], tagged[among], agree, scope, claim)
    return OtherMentions(start, end, places, tagged, tagged == wanted)


def explain(
    suspect: Suspect, mentions: Mentions, best: Ints, given: Ints, detection: Detection
) -> str:
    """A count of the other mentions, if they favour the suggestion; else the strongest evidence."""
    if claim := other_mentions(suspect, mentions, best, given).claim:
        return claim
    corpus, word = mentions.corpus, suspect.word
    theirs, labelled = (
        (detection.candidates[word] == codes[word]).argmax() for codes in (best, given)
    )
    figures: list[tuple[str, float, float]] = [
        (one.source.name, float(one.values[word, theirs]), float(one.values[word, labelled]))
        for one in detection.opinions
    ]
    name, for_it, against = max(figures, key=lambda one: (one[1] + 1e-4) / (one[2] + 1e-4))
    if for_it < against + 0.01:
        return "no one kind of evidence is against the tags, but this change is the likeliest"
    tags = corpus.scheme.tags
    return (
        f"by {name}, {quote(corpus.words.iat[word])} fits {tags[best[word]]} ({for_it:.2f}) better "
        f"than {tags[given[word]]} ({against:.2f})"
    )


def _tagging(corpus: Corpus, code: int) -> str:
    return corpus.scheme.types[(code - 1) // 2] if code else "no entity"
