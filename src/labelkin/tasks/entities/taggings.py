"""Judge whole answers about sentences, by having the jury judge their words.

A sentence has too many possible taggings to list. Its candidates are the answers that it was given,
the tagging that an audit would suggest, and a runner-up where those are all the same.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from labelkin.arrays import TINY, Floats, Ints, Mask
from labelkin.data.classes import Classes
from labelkin.data.columns import ContentColumns
from labelkin.data.content import ContentEncoder
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Encoded, Labels, Votes, Words
from labelkin.detect import jury
from labelkin.detect.detection import CANDIDATES, Detection, Settings, pick
from labelkin.io import cells
from labelkin.io.formats.corpus import Corpus, Scheme, can_follow, is_inside
from labelkin.tasks.entities import spans, tagged
from labelkin.tasks.entities.results import EntityResults
from labelkin.tasks.entities.reviews import as_tags, marked
from labelkin.tasks.entities.suspects import conclude_entities
from labelkin.tasks.task import Judgement


@dataclass(frozen=True)
class Taggings:
    """The audit of the words behind a judgement of sentences.

    Attributes:
        words: The audit of the labelled sentences' words.
        place: Each sentence's number in that audit; NONE if it has no label.
        changes: For each sentence, the codes of the answer that was audited and of the suggestion.
    """

    words: EntityResults
    place: Ints
    changes: Ints

    def reason(self, sentence: int, given: int, suggested: int) -> str:
        """The audit's reasons, if they are about this very change."""
        if self.changes[sentence].tolist() != [given, suggested]:
            return "another tagging of the sentence is better supported"
        own = np.arange(*self.words.corpus.starts[self.place[sentence] :][:2])
        return "\n".join(filter(None, dict.fromkeys(self.words.reasons(own))))


def tags_of(answer: str, words: list[str]) -> list[str]:
    """The IOB2 tags of a stored answer.

    >>> tags_of("to [New York]LOC", ["to", "New", "York"])
    ['O', 'B-LOC', 'I-LOC']
    """
    tags = as_tags(answer, words)
    assert tags is not None
    return tags


class _Text:
    """The sentences of `data` as one run of words, and their answers as tags of those words."""

    def __init__(self, data: Encoded) -> None:
        self.data, self.sentences = data, [text.split() for text in data.texts[0]]
        self.sizes = np.array(list(map(len, self.sentences)))
        self.starts = np.append(0, self.sizes.cumsum())
        self.sentence = np.repeat(np.arange(len(data)), self.sizes)
        self.first = np.diff(self.sentence, prepend=-1) != 0
        self.words = pd.Series([word for own in self.sentences for word in own], dtype=cells.TEXT)
        document = np.zeros(len(data), int)
        for group in (kind for kind in data.attributes if kind.is_group):
            document[group.item] = group.value + 1
        self.document = document[self.sentence]

        items, labels = np.arange(len(data)), data.labels
        said: list[tuple[Ints, Ints]] = [(items, labels.given), (items, labels.verified)]
        said += [] if data.votes is None else [(data.votes.item, data.votes.label)]
        tags = {
            (item, label): tags_of(data.classes[label], self.sentences[item])
            for item, label in np.unique(np.hstack(said), axis=1).T.tolist()
            if label != NONE
        }
        self.scheme = Scheme(
            "IOB2", sorted({tag[2:] for own in tags.values() for tag in own} - {""})
        )
        code = {tag: place for place, tag in enumerate(self.scheme.tags)}
        self.codes = {pair: [code[tag] for tag in own] for pair, own in tags.items()}

    def spread(self, items: Ints, labels: Ints) -> Ints:
        """The tags that these answers give to the words of these sentences, one after another."""
        pairs = zip(items.tolist(), labels.tolist(), strict=True)
        return np.concatenate([self.codes.get(one, [NONE] * self.sizes[one[0]]) for one in pairs])

    def by_word(self) -> Encoded:
        """The words as the jury's items. An answer about a sentence is a vote on each of them."""
        labels, votes, items = self.data.labels, self.data.votes, np.arange(len(self.data))
        given = self.spread(items, np.where(labels.set_aside, NONE, labels.given))
        reviewed, random = (
            one[self.sentence] & (given != NONE) for one in (labels.reviewed, labels.random)
        )
        verified = self.spread(items, labels.verified)
        of_words = replace(
            Labels.unreviewed(given), verified=verified, reviewed=reviewed, random=random
        )
        if votes is not None:
            word = np.concatenate([np.arange(*self.starts[at : at + 2]) for at in votes.item])
            who = votes.annotator.repeat(self.sizes[votes.item])
            said = self.spread(votes.item, votes.label)
            order = np.argsort(word, kind="stable")
            order = order[given[word[order]] != NONE]
            votes = Votes(votes.annotators, word[order], who[order], said[order], votes.sole)
        form, vocabulary = pd.factorize(self.words)
        structure = Words(form, list(vocabulary), self.sentence, self.document)
        return Encoded(self.scheme.tags, of_words, votes=votes, structure=structure)

    def audit(self, data: Encoded, found: Detection, rows: Ints, seed: int) -> EntityResults:
        """The results that an audit would give of these words, which are the labelled ones."""
        assert isinstance(data.structure, Words)
        sentence, document = self.first[rows].cumsum() - 1, self.document[rows]
        structure = replace(
            data.structure, form=data.structure.form[rows], sentence=sentence, document=document
        )
        data = replace(data.subset(rows), structure=structure)
        words = self.words.iloc[rows].reset_index(drop=True)
        tags = pd.Series(self.scheme.tags, dtype=cells.TEXT)[data.labels.given].reset_index(
            drop=True
        )
        types = tuple(self.scheme.types)
        # Nothing is written back from this corpus, so it needs no way to `retag` a file.
        corpus = Corpus(
            "The project", words, tags, sentence, document, rows, str, None, more_types=types
        )
        judged = spans.as_spans(data, found.subset(rows))
        encoding = Encoding(data, Classes.named(data.classes), ContentEncoder(ContentColumns()))
        concluded = conclude_entities(corpus, data, judged, seed, None, None)
        return EntityResults(tagged(corpus), encoding, seed, *concluded, corpus)

    def likeliest(self, candidates: Ints, chances: Floats) -> Ints:
        """For each sentence, the likeliest tags that form valid entities."""
        valid = can_follow(np.roll(candidates, 1, axis=0)[:, :, None], candidates[:, None, :])
        valid[self.first] = ~is_inside(candidates[self.first, None, :])
        path = spans.Chain(self.sentence).best(np.where(valid, 0, -1e9), np.log(chances + TINY))
        return self._valid(candidates[np.arange(len(path)), path])

    def runner_up(self, tags: Ints, candidates: Ints, chances: Floats) -> Ints:
        """The tags, with the likeliest change of one word in each sentence that alters them."""
        # An I that continues no entity is read as a B, so on a B it would change nothing.
        same = (candidates == tags[:, None]) | (
            (candidates == tags[:, None] + 1) & (tags[:, None] % 2 == 1)
        )
        others = np.where(same, -1, chances)
        word = np.lexsort((-others.max(axis=1), self.sentence))[self.starts[:-1]]
        changed = tags.copy()
        changed[word] = candidates[word, others[word].argmax(axis=1)]
        return self._valid(changed)

    def chance(self, tags: Ints, candidates: Ints, chances: Floats) -> Floats:
        """Each sentence's chance of these tags.

        An entity is as likely as its least likely word. Entities and other words are taken to be
        independent, as they are for an audit's sheets.
        """
        own = (chances * (candidates == tags[:, None])).sum(axis=1, dtype=float)
        first = np.flatnonzero(~is_inside(tags))
        parts = np.minimum.reduceat(own, first)
        return np.multiply.reduceat(parts, np.searchsorted(first, self.starts[:-1]))

    def as_answers(self, tags: Ints) -> list[str]:
        codes, bounds = tags.tolist(), pairwise(self.starts.tolist())
        return [
            marked(words, codes[start:end], self.scheme.types)
            for words, (start, end) in zip(self.sentences, bounds, strict=True)
        ]

    def _valid(self, tags: Ints) -> Ints:
        stray = ~can_follow(np.roll(tags, 1), tags) | (self.first & is_inside(tags))
        return np.asarray(tags - stray)


def judge_sentences(data: Encoded, settings: Settings) -> Judgement:
    """`data` has a row for each sentence, with its words as its first text."""
    text, labels = _Text(data), data.labels
    words = text.by_word()
    found = jury.detect(words, settings)
    assert found.chances is not None
    assert found.held_out is not None
    rows = np.flatnonzero(words.labels.given != NONE)
    audit = text.audit(words, found, rows, settings.seed)

    tags, chances = found.candidates.astype(int), found.chances.copy()
    chances[rows] = audit.detection.chances
    best = text.likeliest(tags, chances)
    best[rows] = audit.best
    taggings = [best, *_answered(text, best), text.runner_up(best, tags, chances)]
    texts = np.array(list(map(text.as_answers, taggings)), object).T
    flat, names = pd.factorize(np.append(np.array(data.classes, object), texts))
    codes: Ints = flat[len(data.classes) :].reshape(texts.shape)
    repeats = np.triu(codes[:, :, None] == codes[:, None, :], 1).any(axis=1)

    def of_answers(by_word: Floats) -> Floats:
        each = np.column_stack([text.chance(one, tags, by_word) for one in taggings]) * ~repeats
        return np.asarray(each / np.maximum(each.sum(axis=1, keepdims=True), 1))

    own = of_answers(chances)
    held_out = of_answers(np.where(words.labels.reviewed[:, None], found.held_out, chances))
    order = np.argsort(repeats - own, axis=1, kind="stable")
    labelled: Mask = (labels.given != NONE) & ~labels.set_aside
    detection = Detection(
        score=(1 - (own * (codes == labels.given[:, None])).sum(axis=1)) * labelled,
        flagged=labels.unverified & (codes[:, 0] != labels.given),
        candidates=np.take_along_axis(codes, order, axis=1),
        chances=pick(own, order),
        held_out=pick(held_out, order),
        usefulness=found.usefulness,
        weak=found.weak,
    )
    place = np.where(labelled, labelled.cumsum() - 1, NONE)
    details = Taggings(audit, place, np.column_stack([labels.given, codes[:, 0]]))
    return Judgement(detection, list(names), details)


def _answered(text: _Text, otherwise: Ints) -> list[Ints]:
    """Tags for all the words: by each sentence's label, and then by each other answer in turn."""
    data, items = text.data, np.arange(len(text.data))
    columns = [data.labels.given]
    if (votes := data.votes) is not None:
        others = pd.DataFrame({"item": votes.item, "label": votes.label}).drop_duplicates()
        others = others[others["label"] != data.labels.given[others["item"]]]
        for _, nth in list(others.groupby(others.groupby("item").cumcount()))[:CANDIDATES]:
            columns.append(
                nth.set_index("item")["label"].reindex(items, fill_value=NONE).to_numpy()
            )
    spread = (text.spread(items, column) for column in columns)
    return [np.where(one == NONE, otherwise, one) for one in spread]
